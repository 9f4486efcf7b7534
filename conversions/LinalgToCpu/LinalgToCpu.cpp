// Recognises each kernel's kind, and replaces its linalg operations by vector loops.
#include "conversions/LinalgToCpu/Schedules.h"
#include "conversions/LinalgToCpu/Transcendentals.h"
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
  auto outputs = llvm::map_to_vector(op.getOutputs(), [&](Value x) { return code.bufferOf(x); });
  code.shareNest(outputs[0].sizes, [&](const Points &points) {
    Values results = code.evaluate(op, op.getBody()->getTerminator()->getOperands(), points);
    for (auto [result, output] : llvm::zip_equal(results, outputs))
      code.store(result, output, points);
  });
}

namespace {

/// A register of the widest operand, unless the innermost loop is known to be shorter. A simple
/// reduction takes several, since each step has to wait for the one before.
int64_t lanesFor(const Cpu &cpu, linalg::GenericOp op) {
  int64_t bytes = sizeof(float);
  for (Value operand : op->getOperands())
    bytes = std::max<int64_t>(bytes, getElementTypeOrSelf(operand).getIntOrFloatBitWidth() / 8);
  Value longest =
      op->hasAttr(rt::kKeepsInnermostAttribute) ? op.getOutputs()[0] : op->getOperand(0);
  int64_t lanes = cpu.vectorBytes / bytes,
          size = cast<MemRefType>(longest.getType()).getShape().back();
  if (constexpr size_t kSimpleBody = 12;
      op.getNumReductionLoops() && op.getBody()->getOperations().size() <= kSimpleBody)
    lanes *= 4;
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
    RewritePatternSet patterns(&getContext());
    populateMathPolynomialApproximationPatterns(
        patterns, [](StringRef name) { return name == "math.expm1" || name == "math.tanh"; });
    FrozenRewritePatternSet polynomials(std::move(patterns));
    for (func::FuncOp function : getOperation().getOps<func::FuncOp>())
      if (function->hasAttr(rt::kKernelAttribute)) {
        lower(function, *target);
        (void)applyPatternsGreedily(function, polynomials);
        expandTranscendentals(function);
      }
  }
};

} // namespace
} // namespace quench::cpu
