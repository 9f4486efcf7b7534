#include "conversions/TsToNd/Quantized.h"

#include "conversions/TsToNd/Builtins.h"

using namespace mlir;

namespace quench::evaluation {

/// Ends the walk through a container that may hold itself.
constexpr int kDeepest = 8;

Fact quantizedTensor(Evaluator &e, Facts parts) {
  return e.make({.kind = Kind::Tuple, .detail = kQuantizedDetail, .items = parts});
}

static bool holdsQuantized(Evaluator &e, const Form &form, int depth) {
  auto within = [&](const Form &item) { return holdsQuantized(e, item, depth - 1); };
  if (isQuantized(form) || depth == 0)
    return isQuantized(form);
  if (!isContainer(form.kind) || form.isVirtual)
    return llvm::any_of(form.items, within);
  const Contents &contents = e.decisions.read(form.site);
  return within(contents.elements) || llvm::any_of(llvm::make_second_range(contents.named), within);
}

bool holdsQuantized(Evaluator &e, Fact fact) {
  if (isQuantized(*fact) || fact->kind < Kind::List)
    return isQuantized(*fact);
  if (fact->cell)
    return llvm::any_of(fact->cell->items, [&](Fact item) {
      return item->kind >= Kind::List && holdsQuantized(e, e.formOf(item), kDeepest);
    });
  return holdsQuantized(e, e.formOf(fact), kDeepest);
}

static bool takesTensors(Type type) {
  if (auto optional = dyn_cast<ts::UnionType>(type))
    return takesTensors(optional.getMembers()[0]);
  auto list = dyn_cast<ts::ListType>(type);
  return list ? takesTensors(list.getElement()) : isa<ts::TensorType>(type);
}

bool needsPlainTensors(Evaluator &e, func::FuncOp definition, Facts arguments) {
  ArrayRef<Type> parameters = definition.getArgumentTypes();
  // An `out=` form, or a node with no schema, has more arguments than its definition.
  for (auto [index, argument] : llvm::enumerate(arguments))
    if (argument->kind >= Kind::List &&
        (index >= parameters.size() || takesTensors(parameters[index])) &&
        holdsQuantized(e, argument))
      return true;
  return false;
}

Fact callOnPlainTensors(Evaluator &e, StringRef schema, Facts arguments,
                        function_ref<Fact(Facts)> call) {
  StringRef base = schema.split('.').first;
  Fact name = e.text(ts::isPyTorchs(base) ? base.split("::").second : base);
  SmallVector<Fact> plain(arguments);
  for (Fact &argument : plain) {
    if (!holdsQuantized(e, argument))
      continue;
    argument = e.callImplicit(argument->is(Kind::List) ? "plain_operands" : "plain_operand",
                              {name, argument});
    if (argument->is(Kind::Never) || argument->isUnknown())
      return argument;
  }
  Fact result = call(plain);
  if (result->is(Kind::Never) || result->isUnknown())
    return result;
  return e.callImplicit("quantized_result", {name, arguments[0], plain[0], result});
}

} // namespace quench::evaluation
