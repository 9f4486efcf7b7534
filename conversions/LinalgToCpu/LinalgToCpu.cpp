// Recognises each kernel's kind, and replaces its linalg operations by vector loops.
#include "conversions/LinalgToCpu/Schedules.h"
#include "conversions/Passes.h"
#include "dialects/rt/Rt.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace quench {
#define GEN_PASS_DEF_LINALGTOCPU
#include "conversions/Passes.h.inc"
} // namespace quench

using namespace mlir;

namespace quench::cpu {

void emitElementwise(VectorCode &code, linalg::GenericOp op) {
  Buffer output = code.bufferOf(op.getOutputs()[0]);
  code.shareNest(output.sizes, [&](const Points &points) {
    code.store(code.evaluate(op, yielded(op), points), output, points);
  });
}

namespace {

/// A register of the widest operand, unless the innermost loop is known to be shorter.
int64_t lanesFor(const Cpu &cpu, linalg::GenericOp op) {
  int64_t bytes = sizeof(float);
  for (Value operand : op->getOperands())
    bytes = std::max<int64_t>(bytes, getElementTypeOrSelf(operand).getIntOrFloatBitWidth() / 8);
  Value longest =
      op->hasAttr(rt::kKeepsInnermostAttribute) ? op.getOutputs()[0] : op->getOperand(0);
  int64_t lanes = cpu.vectorBytes / bytes,
          size = cast<MemRefType>(longest.getType()).getShape().back();
  return size > 0 && size < lanes ? static_cast<int64_t>(llvm::PowerOf2Ceil(size)) : lanes;
}

void lower(func::FuncOp kernel, const Cpu &cpu) {
  Block &body = kernel.front();
  auto b = ImplicitLocOpBuilder::atBlockTerminator(kernel.getLoc(), &body);
  body.addArguments({b.getIndexType(), b.getIndexType()}, {b.getLoc(), b.getLoc()});
  kernel.setType(b.getFunctionType(body.getArgumentTypes(), {}));

  auto generics = llvm::to_vector(body.getOps<linalg::GenericOp>());
  linalg::GenericOp first = generics.front();
  if (generics.size() == 2) {
    VectorCode code(b, body.getArguments(),
                    cpu.vectorBytes * 8 /
                        getElementTypeOrSelf(first.getOutputs()[0]).getIntOrFloatBitWidth());
    emitContraction(code, cpu, first, generics[1]);
  } else if (VectorCode code(b, body.getArguments(), lanesFor(cpu, first));
             first.getNumReductionLoops()) {
    emitReduction(code, first, (*body.getOps<linalg::FillOp>().begin()).getInputs()[0]);
  } else {
    emitElementwise(code, first);
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isa<linalg::LinalgOp, memref::AllocOp, memref::DeallocOp>(op))
      op.erase();
}

struct LinalgToCpu : impl::LinalgToCpuBase<LinalgToCpu> {
  using LinalgToCpuBase::LinalgToCpuBase;

  void runOnOperation() override {
    llvm::Expected<Cpu> target = Cpu::named(cpu);
    if (!target) {
      getOperation().emitError(llvm::toString(target.takeError()));
      return signalPassFailure();
    }
    // These take f32. Other functions and f64 go to the C library, a lane at a time.
    RewritePatternSet patterns(&getContext());
    populateMathPolynomialApproximationPatterns(patterns, [](StringRef name) {
      return llvm::is_contained(
          {"math.exp", "math.expm1", "math.log", "math.log2", "math.tanh", "math.erf"}, name);
    });
    FrozenRewritePatternSet polynomials(std::move(patterns));
    for (func::FuncOp function : getOperation().getOps<func::FuncOp>())
      if (function->hasAttr(rt::kKernelAttribute)) {
        lower(function, *target);
        (void)applyPatternsGreedily(function, polynomials);
      }
  }
};

} // namespace
} // namespace quench::cpu
