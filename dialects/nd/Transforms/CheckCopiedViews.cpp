// PyTorch's `conj` is a view that negates as it is read, and ours is a copy. This refuses the
// programs that could tell: those that write through it, or to its source while it is in use.
#include "dialects/nd/Analysis/AliasGroups.h"
#include "dialects/nd/IR/Nd.h"
#include "dialects/nd/Transforms/Passes.h"

namespace quench {
#define GEN_PASS_DEF_CHECKCOPIEDVIEWS
#include "dialects/nd/Transforms/Passes.h.inc"

using namespace mlir;

namespace {

/// The last operation of the block that reads the tensor; null if it may live on after the block.
Operation *lastReader(Value tensor, Block &block) {
  Operation *last = block.findAncestorOpInBlock(*tensor.getDefiningOp());
  for (Operation *user : tensor.getUsers()) {
    if (isa<nd::ViewOp, nd::CastOp, nd::ReshapeOp, nd::ContiguousOp, nd::ReinterpretOp>(user))
      user = lastReader(user->getResult(0), block);
    else if (!isa<nd::NdDialect>(user->getDialect()))
      user = nullptr;
    if (!user)
      return nullptr;
    user = block.findAncestorOpInBlock(*user);
    last = last->isBeforeInBlock(user) ? user : last;
  }
  return last;
}

bool isWrittenInUse(nd::MapOp standIn, const AliasGroups &groups) {
  Value source = standIn.getInputs()[0];
  if (!groups.isWritten(source))
    return false;
  auto writes = [&](Operation *op) {
    Value target = nd::writtenBy(op);
    return target && groups.of(target) == groups.of(source) ? WalkResult::interrupt()
                                                            : WalkResult::advance();
  };
  Operation *last = lastReader(standIn, *standIn->getBlock());
  if (!last && !standIn->getBlock()->getParentOp()->hasTrait<OpTrait::IsIsolatedFromAbove>())
    return true;
  for (Operation *op = standIn; op && (!last || op != last->getNextNode()); op = op->getNextNode())
    if (!(op == last && nd::writtenBy(op)) && op->walk(writes).wasInterrupted())
      return true;
  return false;
}

struct CheckCopiedViews : impl::CheckCopiedViewsBase<CheckCopiedViews> {
  void runOnOperation() override {
    AliasGroups groups(getOperation());
    getOperation().walk([&](nd::MapOp map) {
      if (!map->removeAttr(nd::kCopiedViewAttribute) ||
          (!groups.isWritten(map) && !isWrittenInUse(map, groups)))
        return;
      emitError(map.getLoc(),
                "a conjugate view, or its source while it is in use, is written in place")
              .attachNote()
          << "use conj_physical, which makes a copy";
      signalPassFailure();
    });
  }
};

} // namespace
} // namespace quench
