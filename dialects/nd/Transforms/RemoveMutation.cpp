// Turns a write over the whole of a local tensor into a new value, which is then free to fuse:
//
//   %y = nd.map relu(%x)            %y = nd.map relu(%x)
//   nd.copy %x = %y           =>    %z = nd.map like(%x, %y)
//   use(%x)                         use(%z)
#include "dialects/nd/IR/Nd.h"
#include "dialects/nd/Transforms/Passes.h"

namespace quench {
#define GEN_PASS_DEF_REMOVEMUTATION
#include "dialects/nd/Transforms/Passes.h.inc"

using namespace mlir;

namespace {

bool comesAfter(Operation *op, Operation *write) {
  return write->isBeforeInBlock(write->getBlock()->findAncestorOpInBlock(*op));
}

/// Whether this use, which is not after the write, leaves no alias that could see it.
bool endsBy(Operation *user, Operation *write) {
  if (isa<nd::ViewOp, nd::CastOp, nd::ReshapeOp, nd::ContiguousOp>(user))
    return llvm::all_of(user->getUsers(), [&](Operation *next) {
      return !comesAfter(next, write) && endsBy(next, write);
    });
  return nd::isNewTensor(user) || nd::writtenBy(user) ||
         isa<nd::LoadOp, nd::SizeOp, nd::StrideOp>(user);
}

struct RemoveMutation : impl::RemoveMutationBase<RemoveMutation> {
  void runOnOperation() override {
    getOperation().walk([](nd::CopyOp copy) {
      Value target = copy.getTarget();
      Operation *origin = target.getDefiningOp();
      if (!nd::isNewTensor(origin) || origin->getBlock() != copy->getBlock() ||
          !llvm::all_of(target.getUsers(), [&](Operation *user) {
            return comesAfter(user, copy) || endsBy(user, copy);
          }))
        return;
      auto next = OpBuilder(copy).create<nd::MapOp>(
          copy.getLoc(), target.getType(), nd::Function::Like, copy.getOperands(), /*dense=*/false,
          cast<nd::SizedOp>(origin).getSizes());
      next.setRule(nd::StrideRule::Preserve);
      target.replaceUsesWithIf(next,
                               [&](OpOperand &use) { return comesAfter(use.getOwner(), copy); });
      copy.erase();
    });
  }
};

} // namespace
} // namespace quench
