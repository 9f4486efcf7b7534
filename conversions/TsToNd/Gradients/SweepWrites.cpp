// The steps through writes. The part of a gradient that belongs to overwritten elements goes to
// what was written, so all that later reads have sent to any view must first gather at the base.
#include "conversions/TsToNd/Gradients/Sweep.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace quench::gradients {

static constexpr StringLiteral kAdvice = "use the operator's form without the underscore";

bool Sweep::isActiveWrite(Operation *op) {
  return nd::writtenBy(op) &&
         llvm::any_of(op->getOpOperands(), [&](OpOperand &use) { return activity.flows(use); });
}

void Sweep::gatherViews(Value base) {
  auto isView = [&](auto &entry) { return entry.first != base && baseOf(entry.first) == base; };
  for (auto *found = llvm::find_if(pending, isView); found != pending.end();
       found = llvm::find_if(pending, isView)) {
    auto [view, adjoint] = *found;
    pending.erase(found);
    OpOperand &source = view.getDefiningOp()->getOpOperand(0);
    add(source.get(), {rules.through(source, adjoint.value, {}), adjoint.present});
  }
}

void Sweep::gatherAliases(Operation *write) {
  Value base = baseOf(nd::writtenBy(write));
  gatherViews(base);
  for (Value tensor : llvm::to_vector(llvm::make_first_range(pending))) {
    Value other = baseOf(tensor);
    // What was made after the target cannot have been written through it.
    bool isLater = nd::isFresh(other.getDefiningOp()) &&
                   (base.getDefiningOp() ? comesBefore(base.getDefiningOp(), other.getDefiningOp())
                                         : isInside(other, base.getParentBlock()->getParentOp()));
    if (other == base || isLater || !sharing.mayOverlap(tensor, write))
      continue;
    if (!isFetched(other))
      return refuse(write, "another tensor that is read later may share the memory that it writes",
                    kAdvice);
    gatherViews(other);
    if (std::optional<Adjoint> adjoint = take(other))
      deposit(other, *adjoint);
  }
}

void Sweep::reverseWrite(Operation *write) {
  Value target = nd::writtenBy(write), base = baseOf(target);
  gatherAliases(write);
  if (!depositedDetails.empty() && sharing.isStored(target, write)) {
    // The table knows tensors by their handles, and nothing of views.
    if (!isFetched(base) || llvm::any_of(sharing.boxesBefore(write, base), [](rt::BoxOp box) {
          return baseOf(box.getValue()) != itself(box.getValue());
        }))
      return refuse(write, "a container may hold the tensor that it writes, or a view of it",
                    kAdvice);
    add(base, rules.lookUp(table, base.getDefiningOp()->getOperand(0), base, /*removes=*/true));
  }
  std::optional<Adjoint> whole = take(base);
  // An input stands for its elements as they are when the gradient is taken, so what has read the
  // earlier ones does not count.
  for (auto &[input, found] : certain) {
    if (found || baseOf(input) != base || !comesBefore(input.getDefiningOp(), write))
      continue;
    if (input != base || depth > 0)
      return refuse(write, "it changes a tensor with respect to which the gradient is taken",
                    kAdvice);
    found = orAbsent(whole, input);
  }
  if (!whole)
    return;
  for (auto [input, box] : chosen)
    if (llvm::any_of(sharing.handles(base),
                     [&](Value handle) { return sharing.handles(input).contains(handle); }) &&
        !sharing.handles(base).contains(base))
      return refuse(write, "it may change a tensor with respect to which the gradient is taken",
                    kAdvice);
  if (isa<nd::StoreOp>(write))
    return refuse(write, "it works element by element, and declares no derivative");

  SmallVector<Operation *> steps; // From the target up to the base.
  for (Value view = target; view != base; view = view.getDefiningOp()->getOperand(0))
    if (isa<nd::ViewOp, nd::ReshapeOp>(view.getDefiningOp()))
      steps.push_back(view.getDefiningOp());
  Value part = whole->value;
  for (Operation *step : llvm::reverse(steps)) {
    IRMapping onGradient;
    onGradient.map(step->getOperand(0), part);
    part = b.clone(*step, onGradient)->getResult(0);
    if (auto reshape = part.getDefiningOp<nd::ReshapeOp>())
      reshape.setStrict(false);
  }
  auto spread = [&](Value gradient) {
    for (Operation *step : steps)
      gradient = rules.through(step->getOpOperand(0), gradient, {});
    return gradient;
  };

  auto scatter = dyn_cast<nd::ScatterOp>(write);
  auto [before, written] =
      scatter ? rules.throughScatter(scatter, part, [&](Value x) { return kept(x, write); })
              : std::pair(rules.filled(target, 0), part);
  if (activity.flows(write->getOpOperand(0))) {
    if (before == part)
      before = whole->value;
    else if (!steps.empty())
      before = rules.merged(spread(rules.filled(target, 1)), spread(before), whole->value, base);
    add(base, {before, whole->present});
  }
  add(write->getOpOperand(1), {written, whole->present});
}

} // namespace quench::gradients
