// Lowers the GPU's functions upstream, except that they call our own mathematical functions and not
// those of NVIDIA's libdevice, which users would have to install.
#include "conversions/Passes.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace quench {
#define GEN_PASS_DEF_GPUTONVVM
#include "conversions/Passes.h.inc"
} // namespace quench

using namespace mlir;

namespace quench::grid {
namespace {

/// lib/Freestanding defines these under the C library's names.
void callLibrary(gpu::GPUModuleOp module) {
  module.walk([&](Operation *op) {
    if (!isa<arith::RemFOp, math::PowFOp, math::Atan2Op, math::ExpM1Op, math::Log10Op, math::TanhOp,
             math::ErfOp, math::SinOp, math::CosOp, math::TanOp, math::AsinOp, math::AcosOp,
             math::AtanOp, math::SinhOp, math::CoshOp>(op))
      return;
    Type type = op->getResult(0).getType();
    StringRef stem = isa<arith::RemFOp>(op)  ? "fmod"
                     : isa<math::PowFOp>(op) ? "pow"
                                             : op->getName().stripDialect();
    OpBuilder b(op);
    LLVM::LLVMFuncOp callee =
        *LLVM::lookupOrCreateFn(b, module, (stem + (type.isF32() ? "f" : "")).str(),
                                llvm::to_vector(op->getOperandTypes()), type);
    op->replaceAllUsesWith(b.create<LLVM::CallOp>(op->getLoc(), callee, op->getOperands()));
    op->erase();
  });
}

struct GpuToNvvm : impl::GpuToNvvmBase<GpuToNvvm> {
  void runOnOperation() override {
    LowerToLLVMOptions options(&getContext());
    options.useBarePtrCallConv = true;
    LLVMTypeConverter converter(&getContext(), options);
    configureGpuToNVVMTypeConverter(converter);
    RewritePatternSet patterns(&getContext());
    populateGpuToNVVMConversionPatterns(converter, patterns, /*benefit=*/0);
    arith::populateArithToLLVMConversionPatterns(converter, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
    populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
    populateMathToLLVMConversionPatterns(converter, patterns, /*approximateLog1p=*/false,
                                         /*benefit=*/2);
    populateVectorToLLVMConversionPatterns(converter, patterns, /*reassociateFPReductions=*/false,
                                           /*force32BitVectorIndices=*/false,
                                           /*useVectorAlignment=*/true);
    ub::populateUBToLLVMConversionPatterns(converter, patterns);
    FrozenRewritePatternSet frozen(std::move(patterns));
    LLVMConversionTarget target(getContext());
    target.addLegalDialect<NVVM::NVVMDialect>();
    target.addLegalOp<gpu::GPUModuleOp>();
    for (gpu::GPUModuleOp module : getOperation().getOps<gpu::GPUModuleOp>()) {
      callLibrary(module);
      if (failed(applyFullConversion(module, target, frozen)))
        return signalPassFailure();
    }
  }
};

} // namespace
} // namespace quench::grid
