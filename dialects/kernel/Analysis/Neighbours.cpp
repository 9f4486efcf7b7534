#include "dialects/kernel/Analysis/Neighbours.h"

#include "dialects/kernel/Analysis/Stage.h"
#include "dialects/rt/IR/Rt.h"

using namespace mlir;

namespace quench::kernel {
namespace {

/// Whether a launch may be put off until after the operation.
bool leavesElementsAlone(Operation *op) {
  if (auto call = dyn_cast<rt::CallOp>(op))
    return llvm::is_contained(
        {"new_list", "new_tuple", "get_item", "length", "layout", "result_layout"},
        call.getService());
  return isa<rt::AllocateOp, rt::AliasOp>(op) ||
         (op->getNumRegions() == 0 && isMemoryEffectFree(op));
}

/// An error's message might then show it.
bool boxesTensor(Operation *op) {
  return isa<rt::BoxOp>(op) && llvm::any_of(op->getOperands(), nd::isTensor);
}

/// Whether it does nothing but raise, under some condition.
bool isCheck(Operation *op) {
  auto onlyRaises = [](Operation *inner) {
    auto call = dyn_cast<rt::CallOp>(inner);
    bool does = isa<scf::IfOp, scf::YieldOp, rt::RaiseOp>(inner) || leavesElementsAlone(inner) ||
                (call && call.getService() == "format");
    return does && !boxesTensor(inner) ? WalkResult::advance() : WalkResult::interrupt();
  };
  return isa<scf::IfOp>(op) && !op->walk<WalkOrder::PreOrder>(onlyRaises).wasInterrupted();
}

/// The tensor that the launch's last stage writes.
Value writtenBy(LaunchOp launch) {
  return launch.getStages().back().getLast().getOutputs()[0].getDefiningOp<ViewOp>().getSource();
}

} // namespace

size_t countNeighbours(ArrayRef<LaunchOp> launches) {
  DenseSet<Value> unseen;
  for (Operation *op = launches[0]->getPrevNode();
       op && leavesElementsAlone(op) && !boxesTensor(op); op = op->getPrevNode())
    if (isa<rt::AllocateOp>(op))
      unseen.insert(op->getResult(0));
  size_t count = 0;
  bool isSeen = false;
  for (Operation *op = launches[0]; op && count < launches.size(); op = op->getNextNode()) {
    if (op == launches[count])
      isSeen |= !unseen.contains(writtenBy(launches[count++]));
    else if (isa<rt::AllocateOp>(op))
      unseen.insert(op->getResult(0));
    else if (boxesTensor(op))
      isSeen = true;
    else if (!leavesElementsAlone(op) && (isSeen || !isCheck(op)))
      break;
  }
  return count;
}

bool listWrites(Operation *op, SmallVectorImpl<Value> &tensors) {
  auto visit = [&](Operation *inner) {
    if (auto stage = dyn_cast<StageOp>(inner)) {
      for (Value view : stage.getLast().getOutputs())
        tensors.push_back(view.getDefiningOp<ViewOp>().getSource());
      forIndexedViews(stage.getLast().getRegion(), [&](ViewOp view, bool writes) {
        if (writes)
          tensors.push_back(view.getSource());
      });
      return WalkResult::skip();
    }
    auto call = dyn_cast<rt::CallOp>(inner);
    bool onlyReads =
        isa<LaunchOp, ScratchOp, scf::IfOp, scf::ForallOp, scf::InParallelOp, rt::RaiseOp,
            rt::LoadOp>(inner) ||
        leavesElementsAlone(inner) ||
        (call && llvm::is_contained({"format", "reshape", "contiguous"}, call.getService()));
    return onlyReads ? WalkResult::advance() : WalkResult::interrupt();
  };
  return !op->walk<WalkOrder::PreOrder>(visit).wasInterrupted();
}

bool TensorAliases::operator()(Value x, Value y) const {
  auto isApart = [&](Value one, Value other) {
    Operation *op = one.getDefiningOp();
    return isa_and_present<nd::ConstantOp>(op) ||
           (isa_and_present<rt::AllocateOp>(op) && dominance.properlyDominates(other, op));
  };
  return x == y || (groups.of(x) == groups.of(y) && !isApart(x, y) && !isApart(y, x));
}

} // namespace quench::kernel
