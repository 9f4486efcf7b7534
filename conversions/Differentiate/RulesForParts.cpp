// Changes a part of a gradient in place, so that a loop over rows is reversed in linear time.
//
// The gradient stays a value: each change goes to a copy, which can be differentiated in turn. The
// copy is free where it is the last use of its operand.
#include "conversions/Differentiate/Rules.h"
#include "dialects/nd/IR/Reuse.h"
#include "dialects/ts/Options.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace quench::evaluation;

namespace quench::autograd {

bool Rules::readsPart(Operation *op) {
  if (e.model.has(ts::kSideExitAttribute))
    return false;
  // A sum of 16-bit floats is made in a wider tensor.
  if (auto gather = dyn_cast<nd::GatherOp>(op))
    return !isa<Float16Type, BFloat16Type>(gather.getType().getElementType());
  auto view = dyn_cast<nd::ViewOp>(op);
  if (!view)
    return false;
  Walks walks = walksOf(view);
  Polynomials shown = sizesOf(view);
  bool isBroadcast =
      llvm::any_of(view.getSymbols(), [](Value x) { return x.getDefiningOp<arith::SelectOp>(); });
  // What windows show, or a broadcast that only the run decides, counts as all.
  SmallVector<bool> isShown =
      llvm::map_to_vector(walks.whole, [](const Polynomial &size) { return size == 1; });
  for (auto [dimension, along, step] : walks.steps) {
    if (llvm::count_if(walks.steps, [&](auto &walk) { return std::get<0>(walk) == dimension; }) > 1)
      return true;
    isShown[along] |=
        shown[dimension] == walks.whole[along] ||
        (isBroadcast && !step.constant() && walks.starts[along] == 0) ||
        llvm::count_if(walks.steps, [&](auto &walk) { return std::get<1>(walk) == along; }) > 1;
  }
  return llvm::is_contained(isShown, false);
}

Value Rules::repeated(Operation *step, Value source) {
  IRMapping operands;
  operands.map(step->getOperand(0), source);
  Operation *clone = e.builder.clone(*step, operands);
  if (auto reshape = dyn_cast<nd::ReshapeOp>(clone))
    reshape.setStrict(false);
  return clone->getResult(0);
}

Value Rules::changed(Value whole, Value model, ArrayRef<Operation *> steps,
                     function_ref<void(Value)> write) {
  // A reshape of a gradient may be a copy, so no write goes through one.
  if (!steps.empty() && !isa<nd::ViewOp>(steps[0]))
    return through(
        steps[0]->getOpOperand(0),
        changed(repeated(steps[0], whole), steps[0]->getResult(0), steps.drop_front(), write), {});
  auto copy = e.builder.create<nd::MapOp>(model.getType(), nd::Function::Cast, whole,
                                          /*dense=*/true, dynamicSizes(model));
  copy->setAttr(nd::kReusesAttribute, e.builder.getUnitAttr());
  Value part = copy;
  while (!steps.empty() && isa<nd::ViewOp>(steps[0])) {
    model = steps[0]->getResult(0);
    part = repeated(steps.consume_front(), part);
  }
  if (steps.empty())
    write(part);
  else
    e.builder.create<nd::CopyOp>(part, changed(part, model, steps, write));
  return copy;
}

Adjoint Rules::sumInPart(Adjoint total, Value model, ArrayRef<Operation *> steps, Operation *read,
                         Adjoint adjoint, Kept kept) {
  Value result = read->getResult(0);
  auto write = [&](Value part) {
    Fact g = like(adjoint.value, result);
    if (auto gather = dyn_cast<nd::GatherOp>(read)) {
      e.callRule("add_gather_gradient",
                 {like(part, gather.getSource()), g, indexList(gather.getIndices(), result, kept)});
      return;
    }
    Walks walks = walksOf(cast<nd::ViewOp>(read));
    e.callRule("add_view_gradient",
               {e.tensor(part, walks.whole), g, integers(walks.starts), listed(walks)});
  };
  auto unchanged = [&] { return like(total.value, model); };
  auto added = [&] {
    Fact start = e.branch(truth(total), unchanged, [&] { return like(filled(model, 0), model); });
    return like(changed(start->value, model, steps, write), model);
  };
  return {valueOf(e.branch(truth(adjoint), added, unchanged), model),
          total.present && adjoint.present
              ? e.builder.createOrFold<arith::OrIOp>(total.present, adjoint.present)
              : Value()};
}

void Rules::clearScattered(nd::ScatterOp op, Value gradient, Kept kept) {
  e.builder.create<nd::ScatterOp>(gradient, filled(op.getSource(), 0),
                                  llvm::map_to_vector(op.getIndices(), kept), nullptr);
}

} // namespace quench::autograd
