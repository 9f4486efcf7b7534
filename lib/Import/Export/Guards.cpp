#include "lib/Import/Export/Guards.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace quench::exported {
namespace {

struct NotUnderstood {};

struct Infix {
  StringLiteral token, function;
  int precedence;
};

constexpr int kOfNot = 3, kOfComparison = 4, kOfSign = 10;
/// A token stands before any that it starts with.
constexpr Infix kInfixes[] = {
    {"or", "or", 1}, {"and", "and", 2},     {"<<", "lshift", 7}, {">>", "rshift", 7},
    {"==", "eq", 4}, {"!=", "ne", 4},       {"<=", "le", 4},     {">=", "ge", 4},
    {"<", "lt", 4},  {">", "gt", 4},        {"|", "or", 5},      {"&", "and", 6},
    {"+", "add", 8}, {"-", "sub", 8},       {"**", "pow", 11},   {"*", "mul", 9},
    {"%", "mod", 9}, {"//", "floordiv", 9}, {"/", "truediv", 9}};

class Parser {
public:
  Parser(FunctionBuilder &builder, StringRef text, FindArgument find)
      : builder(builder), rest(text), find(find) {}

  Value whole() {
    Value result = conditional();
    require(rest.trim().empty());
    return result;
  }

private:
  static void require(bool holds) {
    if (!holds)
      throw NotUnderstood();
  }

  bool take(StringRef token) { return (rest = rest.ltrim()).consume_front(token); }

  StringRef takeWhile(function_ref<bool(char)> belongs) {
    StringRef taken = (rest = rest.ltrim()).take_while(belongs);
    rest = rest.drop_front(taken.size());
    return taken;
  }

  StringRef word() {
    return takeWhile([](char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); });
  }

  Value apply(StringRef function, ValueRange arguments) {
    return builder.implied(numberOperator(function), builder.numberType(), arguments);
  }

  Value conditional() {
    Value value = binary(1);
    if (!take("if"))
      return value;
    Value condition = binary(1);
    require(take("else"));
    llvm::SaveAndRestore deeper(depth, depth + 1);
    return apply("ite", {condition, value, conditional()});
  }

  Value binary(int least) {
    constexpr int kMaxDepth = 200;
    llvm::SaveAndRestore deeper(depth, depth + 1);
    require(depth <= kMaxDepth);
    Value left = take("not ") ? apply("not", binary(kOfNot))
                 : take("-")  ? apply("neg", binary(kOfSign))
                              : primary();
    Value compared; // The middle of `a < b < c`.
    while (true) {
      const Infix *infix = llvm::find_if(
          kInfixes, [&](const Infix &each) { return rest.ltrim().starts_with(each.token); });
      if (infix == std::end(kInfixes) || infix->precedence < least)
        return left;
      take(infix->token);
      Value right = binary(infix->token == "**" ? kOfSign : infix->precedence + 1);
      bool compares = infix->precedence == kOfComparison;
      left = compares && compared ? apply("and", {left, apply(infix->function, {compared, right})})
                                  : apply(infix->function, {left, right});
      compared = compares ? right : nullptr;
    }
  }

  Value primary() {
    if (take("(")) {
      Value inner = conditional();
      require(take(")"));
      return inner;
    }
    if (rest.starts_with("L["))
      return argument();
    char last = 0;
    bool isNumber = !rest.empty() && llvm::isDigit(rest[0]);
    StringRef name = takeWhile([&](char c) {
      bool isSign = isNumber && std::exchange(last, c) == 'e' && (c == '+' || c == '-');
      return isSign || llvm::isAlnum(c) || c == '_' || c == '.';
    });
    if (int64_t whole = 0; !name.getAsInteger(10, whole))
      return builder.integer(whole);
    if (double real = 0; !(name == "math.inf" ? "inf" : name).getAsDouble(real))
      return builder.real(real);
    if (name == "True" || name == "False")
      return builder.boolean(name == "True");
    require(!name.empty() && take("("));
    SmallVector<Value> arguments;
    do
      arguments.push_back(conditional());
    while (take(","));
    require(take(")"));
    while (arguments.size() > 2 && (name == "max" || name == "min"))
      arguments.push_back(apply(name, {arguments.pop_back_val(), arguments.pop_back_val()}));
    return apply(name, arguments);
  }

  StringRef subscript() {
    char quote = take("'") ? '\'' : take("\"") ? '"' : ']';
    auto [key, after] = rest.split(quote);
    rest = after;
    require(quote == ']' || take("]"));
    return key;
  }

  /// As in L['cache'][0].size()[2].
  Value argument() {
    take("L");
    SmallVector<StringRef> path;
    while (rest.starts_with("[") || rest.starts_with("."))
      path.push_back(take("[") ? subscript() : (take("."), word()));
    StringRef method = take("()") ? path.pop_back_val() : "";
    Value value = find(path);
    require(value && isa<ts::TensorType>(value.getType()) == !method.empty());
    if (method.empty())
      return value;
    if (method == "storage_offset")
      return builder.implied("aten::storage_offset", builder.getI64Type(), value);
    int64_t dim = 0;
    require((method == "size" || method == "stride") && take("[") &&
            !subscript().getAsInteger(10, dim));
    return builder.implied(("aten::" + method + ".int").str(), builder.getI64Type(),
                           {value, builder.integer(dim)});
  }

  FunctionBuilder &builder;
  StringRef rest;
  FindArgument find;
  int depth = 0;
};

} // namespace

std::string numberOperator(StringRef function) {
  StringRef name = function.substr(function.rfind('.') + 1).trim('_');
  name.consume_front("sym_");
  return ("sym::" + name).str();
}

Value evaluateGuard(FunctionBuilder &builder, StringRef guard, FindArgument find) try {
  return Parser(builder, guard, find).whole();
} catch (const NotUnderstood &) {
  return nullptr;
}

} // namespace quench::exported
