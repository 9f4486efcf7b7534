// Turns structured control flow into branches with upstream's patterns, in linear time.
#include "conversions/Passes.h"

#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Rewrite/PatternApplicator.h"

namespace quench {
#define GEN_PASS_DEF_SCFTOCF
#include "conversions/Passes.h.inc"

using namespace mlir;

namespace {

struct ScfToCf : impl::ScfToCfBase<ScfToCf> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateSCFToControlFlowConversionPatterns(patterns);
    FrozenRewritePatternSet frozen(std::move(patterns));
    PatternApplicator applicator(frozen);
    applicator.applyDefaultCostModel();
    PatternRewriter rewriter(&getContext());

    std::vector<Operation *> ops;
    getOperation().walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
      if (isa<scf::IfOp, scf::ForOp, scf::WhileOp, scf::IndexSwitchOp, scf::ExecuteRegionOp>(op))
        ops.push_back(op);
    });
    for (Operation *op : ops)
      if (failed(applicator.matchAndRewrite(op, rewriter))) {
        op->emitOpError("cannot be turned into branches");
        return signalPassFailure();
      }
  }
};

} // namespace
} // namespace quench
