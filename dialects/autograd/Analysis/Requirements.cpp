#include "dialects/autograd/Analysis/Requirements.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace quench::autograd {

bool mayLeadTo(Operation *earlier, Operation *op, Value renewed) {
  for (Operation *in = earlier; !isa<func::FuncOp>(in); in = in->getParentOp())
    if (!isa<func::FuncOp>(in->getParentOp()) && !in->getBlock()->findAncestorOpInBlock(*op) &&
        isDeadEnd(*in->getBlock()))
      return false;
  return mayRunBefore(earlier, op, renewed);
}

Requirements::Requirements(func::FuncOp function, Sharing &sharing,
                           const Sharing::Origins &parameters)
    : sharing(sharing), parameters(parameters), setters(opsIn<SetRequiresGradOp>(function)) {
  function.walk([&](Operation *op) {
    if (Value target = nd::writtenBy(op); target && !isDetached(op))
      writes[baseOf(target)].push_back(op);
  });
}

bool Requirements::isFlagged(Value tensor, Operation *at) {
  bool surely = parameters.contains(tensor);
  for (SetRequiresGradOp setter : setters) {
    if (llvm::none_of(sharing.handles(setter.getTensor()),
                      [&](Value handle) { return sharing.handles(tensor).contains(handle); }) ||
        !mayLeadTo(setter, at, tensor))
      continue;
    if (flagOf(setter) != true)
      surely = false;
    else if (itself(setter.getTensor()) == tensor)
      surely |= dominance.dominates(setter, at);
  }
  return surely;
}

bool Requirements::isSure(Value tensor, Operation *at) {
  if (!nd::isTensor(tensor))
    return false;
  tensor = itself(tensor);
  if (carried.contains(tensor) || isFlagged(tensor, at))
    return true;
  if (failed.insert(tensor).second && isComputedFromSure(tensor))
    return failed.erase(tensor);
  auto found = writes.find(baseOf(tensor));
  return found != writes.end() && llvm::any_of(found->second, [&](Operation *write) {
           return dominance.properlyDominates(write, at) && writesSure(write);
         });
}

bool Requirements::writesSure(Operation *write) {
  return failedWrites.insert(write).second && isDifferentiable(write->getOpOperand(1)) &&
         isSure(write->getOperand(1), write) && failedWrites.erase(write);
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

} // namespace quench::autograd
