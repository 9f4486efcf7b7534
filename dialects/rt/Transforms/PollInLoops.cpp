// Has each loop of the host program poll the runtime, which fails if the caller has cancelled, or
// if a check on the GPU has failed.
//
// An innermost loop with no kernel may take a cycle for each round, so it seldom polls.
#include "dialects/kernel/IR/Target.h"
#include "dialects/rt/IR/Rt.h"
#include "dialects/rt/Transforms/Passes.h"

#include "mlir/Analysis/CFGLoopInfo.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace quench {
#define GEN_PASS_DEF_POLLINLOOPS
#include "dialects/rt/Transforms/Passes.h.inc"

using namespace mlir;

namespace {

constexpr int64_t kRoundsPerPoll = 1024;

void poll(ImplicitLocOpBuilder &b) {
  auto module = b.getBlock()->getParent()->getParentOfType<ModuleOp>();
  b.create<rt::CallOp>(Type(), kernel::isForGpu(module) ? "poll_checks" : "poll", ValueRange(),
                       /*pure=*/false);
}

bool launches(const CFGLoop &loop) {
  return llvm::any_of(loop.blocks(),
                      [](Block *block) { return !block->getOps<rt::LaunchOp>().empty(); });
}

/// Gives the loop a first block of its own, which counts down and polls at zero.
void pollSeldom(CFGLoop &loop, ImplicitLocOpBuilder &b) {
  auto number = [&](int64_t value) -> Value { return b.create<arith::ConstantIntOp>(value, 64); };
  Block *header = loop.getHeader();
  SmallVector<BlockOperand *> edges(llvm::make_pointer_range(header->getUses()));
  Block *rest = header->splitBlock(header->begin());
  Value before = header->addArgument(b.getI64Type(), b.getLoc());
  Value after = rest->addArgument(b.getI64Type(), b.getLoc());
  for (BlockOperand *edge : edges) {
    auto branch = cast<BranchOpInterface>(edge->getOwner());
    bool repeats = branch->getBlock() == rest || loop.contains(branch->getBlock());
    b.setInsertionPoint(branch);
    branch.getSuccessorOperands(edge->getOperandNumber())
        .append(repeats ? after : number(kRoundsPerPoll));
  }

  Block *due = b.createBlock(rest);
  poll(b);
  b.create<cf::BranchOp>(rest, number(kRoundsPerPoll));
  b.setInsertionPointToEnd(header);
  Value left = b.create<arith::SubIOp>(before, number(1));
  Value isDue = b.create<arith::CmpIOp>(arith::CmpIPredicate::eq, left, number(0));
  b.create<cf::CondBranchOp>(isDue, due, ValueRange(), rest, left,
                             ArrayRef<int32_t>{1, kRoundsPerPoll});
}

struct PollInLoops : impl::PollInLoopsBase<PollInLoops> {
  void runOnOperation() override {
    for (func::FuncOp function : getOperation().getOps<func::FuncOp>()) {
      if (function->hasAttr(rt::kKernelAttribute) || function.getBlocks().size() < 2)
        continue;
      DominanceInfo dominance(function);
      CFGLoopInfo loops(dominance.getDomTree(&function.getBody()));
      for (CFGLoop *loop : loops.getLoopsInPreorder()) {
        Block *header = loop->getHeader();
        auto b = ImplicitLocOpBuilder::atBlockBegin(header->getTerminator()->getLoc(), header);
        loop->isInnermost() && !launches(*loop) ? pollSeldom(*loop, b) : poll(b);
      }
    }
  }
};

} // namespace
} // namespace quench
