#include "conversions/TsToNd/Gradients/Requirements.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"

using namespace mlir;

namespace quench::gradients {

SmallVector<Operation *> markersIn(Operation *function, ArrayRef<StringRef> names) {
  SmallVector<Operation *> found;
  function->walk([&](ts::OperatorCallOp call) {
    if (llvm::is_contained(names, call.getCallee()))
      found.push_back(call);
  });
  return found;
}

SmallVector<Operation *> markersBefore(StringRef name, Operation *op, Value renewed) {
  auto function = op->getParentOfType<func::FuncOp>();
  return llvm::filter_to_vector(markersIn(function, name), [&](Operation *marker) {
    for (Operation *in = marker; in != function; in = in->getParentOp())
      if (isDeadEnd(*in->getBlock()) && !in->getBlock()->findAncestorOpInBlock(*op))
        return false;
    return mayRunBefore(marker, op, renewed);
  });
}

bool Requirements::isFlagged(Value tensor, Operation *at) {
  bool surely = parameters.contains(tensor);
  for (Operation *watch : markersBefore(kWatch, at, tensor)) {
    if (llvm::none_of(sharing.handles(watch->getOperand(0)),
                      [&](Value handle) { return sharing.handles(tensor).contains(handle); }))
      continue;
    if (flagOf(watch) != true)
      surely = false;
    else if (itself(watch->getOperand(0)) == tensor)
      surely |= DominanceInfo().dominates(watch, at);
  }
  return surely;
}

bool Requirements::isSure(Value tensor, Operation *at) {
  if (!nd::isTensor(tensor))
    return false;
  tensor = itself(tensor);
  if (carried.contains(tensor) || isFlagged(tensor, at))
    return true;
  return failed.insert(tensor).second && isComputedFromSure(tensor) && failed.erase(tensor);
}

bool Requirements::isComputedFromSure(Value tensor) {
  auto holds = [&](OpOperand &use) { return isSure(use.get(), use.getOwner()); };
  Operation *op = tensor.getDefiningOp();
  if (auto branch = dyn_cast_if_present<scf::IfOp>(op))
    return llvm::all_of(ArrayRef{branch.thenYield(), branch.elseYield()}, [&](scf::YieldOp end) {
      return holds(end->getOpOperand(cast<OpResult>(tensor).getResultNumber()));
    });
  if (std::optional<Loop> loop = Loop::of(op ? op : tensor.getParentBlock()->getParentOp())) {
    // By induction over the iterations.
    ValueRange among = op ? loop->results : loop->arguments;
    size_t index = llvm::find(among, tensor) - among.begin();
    if (!holds(loop->initial[index]))
      return false;
    carried.insert(loop->arguments[index]);
    bool stays = holds(loop->next[index]);
    carried.erase(loop->arguments[index]);
    return stays;
  }
  return op && llvm::any_of(op->getOpOperands(),
                            [&](OpOperand &use) { return isDifferentiable(use) && holds(use); });
}

} // namespace quench::gradients
