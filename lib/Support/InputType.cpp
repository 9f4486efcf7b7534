#include "lib/Support/InputType.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace llvm;

namespace quench {
namespace {

constexpr int kMaxNesting = 32;

/// Ours, or any of PyTorch's names for it, in lower case.
std::optional<DType> dtypeNamed(StringRef name) {
  name.consume_front("torch.");
  return StringSwitch<std::optional<DType>>(name)
      .Case("uint8", QUENCH_U8)
      .Case("int8", QUENCH_I8)
      .Cases("int16", "short", QUENCH_I16)
      .Cases("int32", "int", QUENCH_I32)
      .Cases("int64", "long", QUENCH_I64)
      .Cases("float16", "half", QUENCH_F16)
      .Case("bfloat16", QUENCH_BF16)
      .Cases("float32", "float", QUENCH_F32)
      .Cases("float64", "double", QUENCH_F64)
      .Cases("complex64", "cfloat", QUENCH_C64)
      .Cases("complex128", "cdouble", QUENCH_C128)
      .Default(parseDType(name));
}

/// Keeps the first complaint, after which every step fails.
class Parser {
public:
  explicit Parser(StringRef text) : text(text), rest(text) {}

  Expected<InputType> whole() {
    InputType result = type(0);
    if (!rest.trim().empty())
      fail("expected the end of the type");
    if (!problem.empty())
      return createStringError(problem);
    return result;
  }

private:
  void fail(StringRef why) {
    if (problem.empty())
      problem = fmt::format("bad type '{}': {} at column {}", text.str(), why.str(),
                            text.size() - rest.size() + 1);
  }

  bool take(StringRef token) {
    rest = rest.ltrim();
    return problem.empty() && rest.consume_front(token);
  }

  void expect(StringRef token) {
    if (!take(token))
      fail(("expected '" + token + "'").str());
  }

  StringRef word() {
    rest = rest.ltrim();
    StringRef result =
        rest.take_while([](char c) { return isAlnum(c) || c == '_' || !isASCII(c); });
    rest = rest.drop_front(result.size());
    return result;
  }

  void sequence(StringRef close, function_ref<void()> item) {
    if (take(close))
      return;
    do
      item();
    while (take(","));
    expect(close);
  }

  InputType::Size size() {
    if (take("?"))
      return {};
    bool isNegative = take("-");
    StringRef name = word();
    if (name.equals_insensitive(isNegative ? "1" : "None"))
      return {};
    if (!isNegative && !name.empty() && !isDigit(name[0]))
      return {std::nullopt, name.str()};
    int64_t number = 0;
    if (isNegative || name.getAsInteger(10, number) || number > runtime::kMaxSize)
      fail("expected a size: a number up to 2^48, a name, or one of ?, -1 and None");
    return {number};
  }

  InputType tensor(DType dtype) {
    InputType result{.kind = InputType::Tensor, .dtype = dtype};
    sequence("]", [&] { result.sizes.push_back(size()); });
    if (result.sizes.size() > QUENCH_MAX_RANK)
      fail(fmt::format("more than {} dimensions", QUENCH_MAX_RANK));
    return result;
  }

  InputType record(int depth) {
    InputType result{InputType::Record};
    sequence("}", [&] {
      StringRef key = rest.take_until([](char c) { return c == ':'; });
      rest = rest.drop_front(key.size());
      if (is_contained(result.keys, key.trim()))
        fail("a key appears twice");
      result.keys.push_back(key.trim().str());
      expect(":");
      result.items.push_back(type(depth + 1));
    });
    return result;
  }

  InputType generic(StringRef name, int depth) {
    InputType result{StringSwitch<InputType::Kind>(name)
                         .Case("List", InputType::List)
                         .Case("Tuple", InputType::Tuple)
                         .Case("Dict", InputType::Dict)
                         .Default(InputType::Union)};
    expect("[");
    sequence("]", [&] { result.items.push_back(type(depth + 1)); });
    size_t count = result.items.size();
    if ((name == "List" || name == "Optional") && count != 1)
      fail((name + " takes one type").str());
    if (name == "Dict" && count != 2)
      fail("Dict takes two types");
    if (name == "Union" && count == 0)
      fail("Union takes at least one type");
    if (name == "Optional")
      result.items.push_back({InputType::None});
    return result;
  }

  InputType type(int depth) {
    if (depth > kMaxNesting)
      fail("nested too deeply");
    if (take("{"))
      return record(depth);
    StringRef start = rest.ltrim(), name = word();
    if (!name.empty() && take("{")) {
      InputType object = record(depth);
      return {.kind = InputType::Object,
              .items = object.items,
              .keys = object.keys,
              .name = name.str()};
    }
    if (!name.empty() && take("(")) {
      InputType choice{.kind = InputType::Enum, .name = name.str()};
      sequence(")", [&] { choice.keys.push_back(word().str()); });
      return choice;
    }
    std::string lower = name.lower();
    if (lower == "torch" && take("."))
      lower += "." + word().lower();
    std::optional<DType> dtype = dtypeNamed(lower);
    if (dtype && take("["))
      return tensor(*dtype);
    for (StringRef known : {"List", "Tuple", "Dict", "Optional", "Union"})
      if (name.equals_insensitive(known))
        return generic(known, depth);
    for (auto kind : {InputType::None, InputType::Bool, InputType::Int, InputType::Float,
                      InputType::Complex, InputType::Str, InputType::Device})
      if (name.equals_insensitive(InputType{kind}.spell()))
        return {kind};
    if (dtype)
      fail("expected sizes in brackets, as in f32[B,240] or f32[]");
    rest = start;

    fail("expected a tensor such as f32[B,240], or int, float, complex, bool, str, None, Device, "
         "List, Tuple, Dict, Optional or Union, or an enum such as Mode()");
    return {InputType::None};
  }

  StringRef text, rest;
  std::string problem;
};

} // namespace

Expected<InputType> InputType::parse(StringRef text) { return Parser(text).whole(); }

std::string InputType::spell() const {
  std::vector<std::string> parts;
  for (auto [index, item] : enumerate(items))
    parts.push_back((!keys.empty() ? keys[index] + ":" : "") + item.spell());
  for (const Size &size : sizes)
    parts.push_back(size.fixed ? std::to_string(*size.fixed) : size.name.empty() ? "?" : size.name);
  std::string inside = fmt::to_string(fmt::join(parts, ","));
  if (kind == Record || kind == Object)
    return name + "{" + inside + "}";
  if (kind == Device)
    return "Device";
  if (kind == Enum)
    return name + "(" + join(keys, ",") + ")";
  if (kind == Union && items.size() == 2 && items[1].kind == None)
    return "Optional[" + parts[0] + "]";
  const char *names[] = {
      "None", "bool",  "int",  "float", "complex", "str", runtime::dtypeName(dtype),
      "List", "Tuple", "Dict", "",      "Union"};
  return kind < Tensor ? names[kind] : fmt::format("{}[{}]", names[kind], inside);
}

} // namespace quench
