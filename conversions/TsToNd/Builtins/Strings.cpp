// Strings, and the operators that print values into them.
#include "conversions/TsToNd/Builtins/Builtins.h"
#include "dialects/ts/Options.h"
#include "lib/Support/SourceLines.h"

using namespace mlir;

namespace quench::evaluation {

static std::optional<std::string> printed(Evaluator &e, Fact fact) {
  if (fact->is(Kind::Str) && !fact->value)
    return fact->text;
  if (std::optional<int64_t> number = fact->is(Kind::Int) ? e.constantOf(fact) : std::nullopt)
    return std::to_string(*number);
  return std::nullopt;
}

static std::optional<std::string> formatNow(Evaluator &e, Facts args) {
  if (args[0]->value)
    return std::nullopt;
  std::string result;
  StringRef rest = args[0]->text;
  for (size_t next = 1; rest.contains("{}"); ++next) {
    std::optional<std::string> part = next < args.size() ? printed(e, args[next]) : std::nullopt;
    if (!part)
      return std::nullopt;
    result += rest.split("{}").first.str() + *part;
    rest = rest.split("{}").second;
  }
  return result + rest.str();
}

static Fact print(Evaluator &e, StringRef service, Facts args, const Form &result) {
  auto readOnly = llvm::map_to_vector(args, [&](Fact arg) { return atRunTime(e, arg); });
  return e.service(service, readOnly, result);
}

static Fact format(Evaluator &e, Facts args) {
  std::optional<std::string> text = formatNow(e, args);
  return text ? e.text(*text) : print(e, "format", args, {Kind::Str});
}

static Fact concatenate(Evaluator &e, Facts args) {
  return printed(e, args[0]) == "" ? args[1] : format(e, {e.text("{}{}"), args[0], args[1]});
}

static Fact length(Evaluator &e, Facts args) {
  if (!args[0]->value)
    return e.integer(std::ssize(args[0]->text));
  return e.service("string_length", args, {.kind = Kind::Int, .range = {0, runtime::kMaxSize}},
                   /*pure=*/true);
}

static Fact byteAt(Evaluator &e, Facts args) {
  std::optional<int64_t> index = e.constantOf(args[1]);
  if (!args[0]->value && index >= 0 && index < std::ssize(args[0]->text))
    return e.integer(static_cast<unsigned char>(args[0]->text[*index]));
  return e.service("byte_at", args, {.kind = Kind::Int, .range = {0, UINT8_MAX}}, /*pure=*/true);
}

static Fact substring(Evaluator &e, Facts args) {
  if (llvm::all_of(args, [&](Fact arg) { return e.isConstant(arg); }))
    return e.text(StringRef(args[0]->text).substr(*e.constantOf(args[1]), *e.constantOf(args[2])));
  return e.service("substring", args, {Kind::Str}, /*pure=*/true);
}

static Fact findText(Evaluator &e, Facts args) {
  if (!llvm::all_of(args, [&](Fact arg) { return e.isConstant(arg); }))
    return e.service("find_text", args, {.kind = Kind::Int, .range = {-1, runtime::kMaxSize}},
                     /*pure=*/true);
  int64_t first = *e.constantOf(args[2]), last = *e.constantOf(args[3]);
  size_t place = StringRef(args[0]->text).take_front(last).find(args[1]->text, first);
  return e.integer(place == StringRef::npos ? -1 : static_cast<int64_t>(place));
}

static Fact fromBytes(Evaluator &e, Facts args) {
  Cell *codes = args[0]->cell;
  if (!codes || !llvm::all_of(codes->items, [&](Fact code) { return e.isConstant(code); }))
    return print(e, "from_bytes", args, {Kind::Str});
  std::string text;
  for (Fact code : codes->items)
    text += static_cast<char>(e.constantOf(code).value());
  return e.text(text);
}

static Fact parseFloat(Evaluator &e, Facts args) {
  return e.service("parse_float", args,
                   {.kind = Kind::Tuple, .items = {{Kind::Float}, {Kind::Int}}}, /*pure=*/true);
}

/// Each warning is given once by an instance.
static Fact warn(Evaluator &e, Facts args) {
  Fact slot = e.integer(e.decisions.addSlot({e.current(), Decisions::kWarning}));
  Location location = e.builder.getLoc();
  if (!e.model.has(ts::kDebugAttribute))
    location = withoutSource(location);
  return e.service("warn", {slot, args[0], e.text(traceback(location))});
}

ArrayRef<Builtin> stringBuiltins() {
  constexpr Receiver S = Receiver::Str, A = Receiver::Anything;
  static const Builtin builtins[] = {
      {"aten::add", S, concatenate},
      {"aten::format", S, format, 1},
      {"aten::warn", S, warn},
      {"aten::len", S, length},
      {"nd::byte_at", A, byteAt},
      {"nd::substring", A, substring},
      {"nd::find_text", A, findText},
      {"nd::from_bytes", A, fromBytes},
      {"nd::parse_float", A, parseFloat},
      {"aten::str", A, [](Evaluator &e, Facts args) { return format(e, {e.text("{}"), args[0]}); },
       0},
      {"prim::Print", A,
       [](Evaluator &e, Facts args) { return print(e, "print", args, {Kind::None}); }, 0},
  };
  return builtins;
}

} // namespace quench::evaluation
