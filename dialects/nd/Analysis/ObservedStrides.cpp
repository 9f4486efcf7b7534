#include "dialects/nd/Analysis/ObservedStrides.h"

#include "dialects/rt/IR/Rt.h"
#include "dialects/rt/IR/Services.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;

namespace quench {

/// What the state is given, which another compilation may load, and then reshape or write to.
static SmallVector<Value> findKept(ModuleOp module, const AliasGroups &groups) {
  SmallVector<Value> kept, stored;
  bool hasContainers = false;
  module.walk([&](Operation *op) {
    auto call = dyn_cast<rt::CallOp>(op);
    if (isa<rt::SetStateOp>(op) &&
        op->getParentOfType<func::FuncOp>().getName() != rt::kInitializer)
      kept.push_back(op->getOperand(0));
    else if (call && !call.getPure() && call->getNumOperands() > 1 &&
             groups.isOutside(op->getOperand(0)))
      stored.push_back(op->getOperands().back());
    else if (isa<rt::GetStateOp>(op))
      hasContainers |= llvm::any_of(op->getUsers(), [](Operation *user) {
        return !isa<rt::UnboxOp>(user) || isa<rt::ObjectType>(user->getResult(0).getType());
      });
  });
  if (hasContainers)
    kept.append(stored);
  return kept;
}

// Whether a reshape is a view or a copy matters only if something is written. An argument has its
// caller's strides in any case.
ObservedStrides::ObservedStrides(ModuleOp module, const AliasGroups &groups) : groups(groups) {
  for (Value value : findKept(module, groups))
    observed.insert(groups.of(value));
  module.walk([&](Operation *op) {
    auto call = dyn_cast<rt::CallOp>(op);
    if (call && call.getService() == "new_view_record" && op->getNumOperands() > 2)
      observed.insert(groups.of(op->getOperand(2))); // It tells a view from a copy.
    if ((call && (call.getService() == "check_overlap" || rt::seesStorage(call.getService()))) ||
        (isa<nd::StrideOp>(op) && !rt::isArgument(op->getOperand(0))) ||
        (isa<nd::ReshapeOp, nd::ContiguousOp, nd::ReinterpretOp>(op) &&
         groups.isWritten(op->getOperand(0))))
      observed.insert(groups.of(op->getOperand(0)));
  });
}

bool ObservedStrides::growsInLoop(nd::ConcatOp op) const {
  Value first = op.getInputs()[0];
  while (isa_and_present<nd::CastOp, nd::ContiguousOp>(first.getDefiningOp()))
    first = first.getDefiningOp()->getOperand(0);
  return op->getParentOfType<LoopLikeOpInterface>() && !first.getDefiningOp<nd::ViewOp>() &&
         groups.of(first) == groups.of(op) && isPlainValue(op);
}

} // namespace quench
