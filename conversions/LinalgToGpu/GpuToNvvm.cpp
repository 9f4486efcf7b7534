// Lowers the GPU's functions upstream, except that they call our own mathematical functions and not
// those of NVIDIA's libdevice, which users would have to install.
#include "conversions/LinalgToGpu/GridCode.h"
#include "conversions/Passes.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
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

/// lib/Runtime/Math defines these under the C library's names.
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

/// LLVM then sees no bf16 value, with which the emulator's CPU would need a library.
void roundToBFloats(gpu::GPUModuleOp module) {
  module.walk([&](arith::TruncFOp op) {
    if (!op.getType().isBF16())
      return;
    auto b = ImplicitLocOpBuilder(op.getLoc(), op);
    Value bits =
        b.create<LLVM::InlineAsmOp>(b.getI16Type(), op.getIn(), "cvt.rn.bf16.f32 $0, $1;", "=h,f",
                                    /*has_side_effects=*/false, /*is_align_stack=*/false,
                                    LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr())
            .getRes();
    op->replaceAllUsesWith(b.create<LLVM::BitcastOp>(op.getType(), bits));
    op->erase();
  });
}

LogicalResult convert(MLIRContext &context, ArrayRef<Operation *> functions, unsigned indexBits) {
  LowerToLLVMOptions options(&context);
  options.overrideIndexBitwidth(indexBits);
  LLVMTypeConverter converter(&context, options);
  configureGpuToNVVMTypeConverter(converter);
  RewritePatternSet patterns(&context);
  populateGpuToNVVMConversionPatterns(converter, patterns, /*benefit=*/0);
  populateNVVMToLLVMConversionPatterns(patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns, /*approximateLog1p=*/false,
                                       /*benefit=*/2);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  LLVMConversionTarget target(context);
  target.addLegalDialect<NVVM::NVVMDialect>();
  target.addIllegalOp<NVVM::WgmmaMmaAsyncOp, NVVM::FenceProxyOp>(); // These become inline PTX.
  return applyFullConversion(functions, target, std::move(patterns));
}

struct GpuToNvvm : impl::GpuToNvvmBase<GpuToNvvm> {
  void runOnOperation() override {
    for (gpu::GPUModuleOp module : getOperation().getOps<gpu::GPUModuleOp>()) {
      callLibrary(module);
      roundToBFloats(module);
      SmallVector<Operation *> narrow, wide;
      for (gpu::GPUFuncOp function : module.getOps<gpu::GPUFuncOp>())
        (function->removeAttr(kernel::kNarrowAttribute) ? narrow : wide).push_back(function);
      if (failed(convert(getContext(), narrow, 32)) || failed(convert(getContext(), wide, 64)))
        return signalPassFailure();
    }
  }
};

} // namespace
} // namespace quench::grid
