// Has each call check what tracing has assumed of the arguments. The graph holds for nothing else.
#include "lib/Import/Export/Importer.h"

#include "lib/Import/Export/Guards.h"

#include "llvm/ADT/StringExtras.h"

#include <fmt/format.h>

using mlir::Value;

namespace quench::exported {

// SymPy writes 2 * s0 + 1 as Add(Mul(Integer(2), Symbol('s0', integer=True)), Integer(1)).
std::optional<LinearSize> linearSize(Json size) {
  std::optional<Json> expression = size.find("as_expr");
  StringRef rest = expression ? (*expression)["expr_str"].text() : "";
  LinearSize linear;
  bool adds = rest.consume_front("Add("), multiplies = rest.consume_front("Mul(Integer(");
  if ((multiplies && (rest.consumeInteger(10, linear.factor) || !rest.consume_front("), "))) ||
      !rest.consume_front("Symbol('"))
    return std::nullopt;
  linear.symbol = rest.split('\'').first;
  rest = rest.split(')').second;
  if ((multiplies && !rest.consume_front(")")) ||
      (adds && (!rest.consume_front(", Integer(") || rest.consumeInteger(10, linear.offset) ||
                !rest.consume_front("))"))))
    return std::nullopt;
  bool isName = !linear.symbol.empty() && llvm::isAlpha(linear.symbol[0]) &&
                llvm::all_of(linear.symbol, llvm::isAlnum);
  return rest.empty() && isName && linear.factor > 0 ? std::optional(linear) : std::nullopt;
}

/// As the table of ranges has it.
static std::string spell(const LinearSize &size) {
  std::string product =
      (size.factor == 1 ? "" : std::to_string(size.factor) + "*") + size.symbol.str();
  if (size.offset == 0)
    return product;
  std::string offset = std::to_string(size.offset);
  return product + (size.offset < 0 ? " - " + offset.substr(1) : " + " + offset);
}

Value Importer::checkedLeaf(const Leaf &leaf, Value given) {
  if (isConstant(leaf.declared))
    builder.implied("exported::check_constant", builder.getNoneType(),
                    {given, value(leaf.declared), builder.text(leaf.path)});
  const InputType &type = leaf.type;
  if (type.kind != InputType::Tensor)
    return given;
  return builder.implied("exported::checked_tensor", builder.tensorType(),
                         {given, builder.integer(type.dtype),
                          builder.integer(std::ssize(type.sizes)),
                          builder.text(leaf.path + " must be " + type.spell())});
}

void Importer::checkSize(StringRef name, Value size, StringRef relation, Value bound,
                         StringRef reason) {
  builder.implied("exported::check_size", builder.getNoneType(),
                  {size, builder.text(relation), bound, builder.text(name), builder.text(reason)});
}

void Importer::checkSizes() {
  struct Size {
    std::string name;
    Value value;
    LinearSize form;
  };
  std::vector<Size> dynamic;
  auto add = [&](const std::string &name, Value size, Json declared) {
    if (std::optional<Json> fixed = declared.find("as_int"))
      checkSize(name, size, "", builder.integer(fixed->integer()));
    else if (std::optional<LinearSize> form = linearSize(declared))
      dynamic.push_back({name, size, *form});
  };
  for (const Leaf &leaf : leaves) {
    StringRef kind = leaf.declared.choice().first, name = namesOf(leaf.declared)[0];
    if (kind == "as_sym_int" && !name.empty())
      add(leaf.path, leaf.value, scope->graph["sym_int_values"][name]);
    if (kind != "as_tensor")
      continue;
    for (auto [dim, size] : llvm::enumerate(scope->graph["tensor_values"][name]["sizes"].items()))
      add(fmt::format("{}.size({})", leaf.path, dim),
          builder.implied("aten::size.int", builder.getI64Type(),
                          {leaf.value, builder.integer(static_cast<int64_t>(dim))}),
          size);
  }

  // A symbol is best taken from a size that is just that symbol.
  std::ranges::stable_partition(dynamic, [](const Size &size) { return size.form.isSymbol(); });
  llvm::StringMap<std::pair<Value, std::string>> symbols;
  for (const auto &[name, size, form] : dynamic) {
    Value factor = builder.integer(form.factor), offset = builder.integer(form.offset);
    auto apply = [&](StringRef function, Value a, Value b) {
      return builder.implied(numberOperator(function), builder.getI64Type(), {a, b});
    };
    auto &[symbol, source] = symbols[form.symbol];
    std::string reason = source.empty() ? ", as it is " + spell(form) : ", to go with " + source;
    if (!symbol)
      std::tie(symbol, source) =
          std::pair(apply("floordiv", apply("sub", size, offset), factor), name);
    checkSize(name, size, "", apply("add", apply("mul", symbol, factor), offset), reason);

    std::optional<Json> range = package.program()["range_constraints"].find(spell(form));
    // Tracing takes every size to be at least 2, and PyTorch lets 0 and 1 pass all the same.
    if (auto least = range ? range->find("min_val") : range; least && least->real() > 2)
      checkSize(name, size, "at least ", builder.integer(least->integer()));
    if (auto most = range ? range->find("max_val") : range; most && most->raw().getAsInteger())
      checkSize(name, size, "at most ", builder.integer(most->integer()));
  }
}

Value Importer::findArgument(llvm::ArrayRef<StringRef> path) {
  if (path.empty())
    return nullptr;
  const Structure *place = arguments.child(path[0]);
  if (!place && path.size() >= 2) {
    if (size_t index = 0; path[0] == "flat_args" && !path[1].getAsInteger(10, index))
      return index < leaves.size() && path.size() == 2 ? leaves[index].value : nullptr;
    // The items of *args and **kwargs have become arguments of their own.
    place = arguments.child((path[0] + "_" + path[1]).str());
    place = place ? place : arguments.child(path[1]);
    path = path.drop_front();
  }
  for (StringRef step : path.drop_front())
    place = place ? place->child(step) : nullptr;
  return place && place->kind == Structure::Leaf ? leaves[place->firstLeaf].value : nullptr;
}

void Importer::checkGuards() {
  std::optional<Json> guards = package.program().find("guards_code");
  for (Json guard : guards ? guards->items() : std::vector<Json>()) {
    if (Value holds = evaluateGuard(builder, guard.text(), [&](llvm::ArrayRef<StringRef> path) {
          return findArgument(path);
        }))
      builder.implied("exported::check_guard", builder.getNoneType(),
                      {holds, builder.text(guard.text())});
    else
      gap("the guard `" + guard.text() + "` is not supported");
  }
}

} // namespace quench::exported
