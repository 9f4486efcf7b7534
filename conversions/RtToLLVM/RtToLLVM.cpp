// Gives every function the signature that the runtime calls, then lowers what is left upstream.
#include "conversions/Passes.h"
#include "conversions/RtToLLVM/HostFunction.h"
#include "dialects/kernel/IR/Kernel.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Support/SourceLines.h"

#include "mlir/Analysis/CFGLoopInfo.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "llvm/ADT/TypeSwitch.h"

namespace quench {
#define GEN_PASS_DEF_RTTOLLVM
#include "conversions/Passes.h.inc"
} // namespace quench

using namespace mlir;

namespace quench::host {
namespace {

/// Those of a runtime::Kernel after its first.
constexpr unsigned kArgumentsFromPool = 5;

/// Gives the kernel the signature runtime::Kernel, or a function that counts blocks that of Grid.
void unpackArguments(func::FuncOp kernel, const LLVMTypeConverter &converter) {
  Block &entry = kernel.front();
  auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &entry);
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  unsigned count = entry.getNumArguments() - (kernel.getNumResults() ? 0 : kArgumentsFromPool);
  Value frame = entry.insertArgument(count, pointer, b.getLoc());
  auto asMemRef = [&](MemRefType type, Value address) {
    Value descriptor = MemRefDescriptor::fromStaticShape(b, b.getLoc(), converter, type, address);
    return b.create<UnrealizedConversionCastOp>(type, descriptor).getResult(0);
  };
  for (BlockArgument argument : entry.getArguments().take_front(count)) {
    auto memref = dyn_cast<MemRefType>(argument.getType());
    auto offset = static_cast<int32_t>(argument.getArgNumber() * kSlotBytes);
    Value slot =
        b.create<LLVM::GEPOp>(pointer, b.getI8Type(), frame, ArrayRef<LLVM::GEPArg>(offset));
    Value value = b.create<LLVM::LoadOp>(memref ? pointer : argument.getType(), slot);
    argument.replaceAllUsesWith(memref ? asMemRef(memref, value) : value);
  }
  kernel.walk([&](quench::kernel::ScratchBaseOp op) {
    b.setInsertionPoint(op);
    op.replaceAllUsesWith(asMemRef(op.getType(), entry.getArguments().back()));
    op.erase();
  });
  entry.eraseArguments(0, count);
  kernel.setType(b.getFunctionType(entry.getArgumentTypes(), kernel.getResultTypes()));
}

/// An access belongs to a loop on the host if the innermost loop around it launches nothing.
void findTransfers(func::FuncOp function, Tables &tables) {
  DominanceInfo dominance(function);
  std::optional<CFGLoopInfo> loops;
  if (!function.getBody().hasOneBlock())
    loops.emplace(dominance.getDomTree(&function.getBody()));
  auto launches = [](Block *block) { return !block->getOps<rt::LaunchOp>().empty(); };
  function.walk([&](Operation *op) {
    if (!isa<rt::LoadOp, rt::StoreOp>(op))
      return;
    CFGLoop *loop = loops ? loops->getLoopFor(op->getBlock()) : nullptr;
    tables.addTransfer(traceback(op->getLoc()), loop && llvm::none_of(loop->blocks(), launches));
  });
}

/// Upstream's own lowering is exp(x) - 1, which loses all of a small x.
LogicalResult callLibmForExpm1(ModuleOp module) {
  ConversionTarget target(*module.getContext());
  target.markUnknownOpDynamicallyLegal([](Operation *op) { return !isa<math::ExpM1Op>(op); });
  RewritePatternSet patterns(module.getContext());
  populateMathToLibmConversionPatterns(patterns);
  return applyPartialConversion(module, target, std::move(patterns));
}

struct RtToLLVM : impl::RtToLLVMBase<RtToLLVM> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    std::vector<Cpu> cpus = kernel::targetOf(module).cpus;
    LowerToLLVMOptions options(&getContext());
    options.overrideIndexBitwidth(cpus.front().pointerBytes() * 8);
    LLVMTypeConverter converter(&getContext(), options);
    SymbolTable symbols(module);
    Tables tables(module, cpus);
    for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      if (function.isExternal())
        continue;
      if (tables.onGpu)
        findTransfers(function, tables);
      function->setAttr("llvm.linkage",
                        LLVM::LinkageAttr::get(&getContext(), LLVM::Linkage::Internal));
      if (function->hasAttr(rt::kKernelAttribute))
        unpackArguments(function, converter);
      else
        lowerHostFunction(function, tables, symbols);
    }
    tables.finish();
    for (func::FuncOp function : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
      if (function->hasAttr(kernel::kGridsAttribute))
        function.erase();

    if (failed(callLibmForExpm1(module)))
      return signalPassFailure();
    RewritePatternSet patterns(&getContext());
    arith::populateCeilFloorDivExpandOpsPatterns(patterns);
    arith::populateArithToLLVMConversionPatterns(converter, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
    populateFuncToLLVMConversionPatterns(converter, patterns);
    populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
    vector::populateVectorBroadcastLoweringPatterns(patterns);
    populateVectorToLLVMConversionPatterns(converter, patterns, /*reassociateFPReductions=*/true);
    ub::populateUBToLLVMConversionPatterns(converter, patterns);
    // The C library serves what LLVM has no intrinsic for.
    populateMathToLLVMConversionPatterns(converter, patterns, /*approximateLog1p=*/false,
                                         /*benefit=*/2);
    populateMathToLibmConversionPatterns(patterns);
    LLVMConversionTarget target(getContext());
    target.addLegalOp<ModuleOp, gpu::GPUModuleOp>();
    target.markOpRecursivelyLegal<gpu::GPUModuleOp>();
    if (failed(applyFullConversion(module, target, std::move(patterns))))
      return signalPassFailure();
    // Upstream promises that offsets are not negative, but an argument's strides may be.
    module.walk([](LLVM::GEPOp op) { op.setNoWrapFlags(LLVM::GEPNoWrapFlags::none); });
    // A complex128 is an i128 here, but is aligned only as its parts are.
    module.walk([](Operation *op) {
      TypeSwitch<Operation *>(op)
          .Case<LLVM::LoadOp, LLVM::StoreOp, LLVM::MaskedLoadOp, LLVM::MaskedStoreOp,
                LLVM::masked_gather, LLVM::masked_scatter>([](auto access) {
            Value moved = access->getNumResults() ? access->getResult(0) : access->getOperand(0);
            if (getElementTypeOrSelf(moved).isInteger(128))
              access.setAlignment(sizeof(double));
          });
    });
  }
};

} // namespace
} // namespace quench::host
