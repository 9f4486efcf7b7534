#include "lib/Driver/Pipelines.h"

#include "conversions/CheckStage/Passes.h"
#include "conversions/Passes.h"
#include "dialects/autograd/IR/Autograd.h"
#include "dialects/kernel/Transforms/Passes.h"
#include "dialects/nd/Transforms/Passes.h"
#include "dialects/plain/IR/Plain.h"
#include "dialects/plain/Transforms/Passes.h"
#include "dialects/rt/IR/Rt.h"
#include "dialects/rt/Transforms/Passes.h"
#include "dialects/ts/Ts.h"
#include "lib/ConstEval/FoldWeights.h"
#include "lib/Target/CodeGen.h"

#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/Process.h"

using namespace mlir;

namespace quench {

static void addTidying(OpPassManager &passes) {
  passes.addPass(createCanonicalizerPass());
  passes.addPass(createCSEPass());
}

static void addCleaning(OpPassManager &passes) {
  passes.addPass(createCheckStage({IrStage::Evaluated}));
  passes.addPass(createCSEPass());
  passes.addPass(createDropRepeatedChecks());
  addTidying(passes);
  passes.addPass(createDropRepeatedChecks());
  passes.addPass(createCheckCopiedViews());
}

void addNdPipeline(OpPassManager &passes, bool optimize) {
  addCleaning(passes);
  if (optimize)
    passes.addPass(createRemoveMutation());
  passes.addPass(createPromoteWrittenConstants());
  passes.addPass(createCheckStage({IrStage::Nd}));
}

void addPlainPipeline(OpPassManager &passes, const NdToPlainOptions &options) {
  addCleaning(passes);
  passes.addPass(plain::createSplitComplex());
  passes.addPass(createNdToPlain(options));
  addTidying(passes);
  passes.addPass(plain::createSimplifyPlain());
  addTidying(passes);
}

void addLinalgPipeline(OpPassManager &passes) {
  addPlainPipeline(passes, {});
  passes.addPass(createPlainToLinalg());
  passes.addPass(createReconcileUnrealizedCastsPass());
  addTidying(passes);
}

static std::unique_ptr<Pass> foldWeights() {
  return createFoldWeights(
      [](OpPassManager &passes) { addLowering(passes, /*isForGpu=*/false, /*fuse=*/true); });
}

void addTargetPipeline(OpPassManager &passes, bool isForGpu, bool optimize,
                       const Rounding &rounding) {
  passes.addPass(createResolveStrides());
  if (optimize) {
    passes.addPass(createSimplifyReshapes());
    passes.addPass(createNarrowBroadcasts());
    passes.addPass(isForGpu ? createNarrowMatmuls() : createBroadcastFactors());
    if (rounding.quantizedBits)
      passes.addPass(createBalanceWeights());
    addTidying(passes);
    if (!isForGpu)
      passes.addPass(kernel::createChooseEncodings({rounding.toBf16, rounding.quantizedBits}));
    passes.addPass(foldWeights());
    addTidying(passes);
    passes.addPass(createCacheInvariants({/*tables=*/!isForGpu}));
    passes.addPass(createCanonicalizerPass());
  }
  if (isForGpu)
    passes.addPass(createGuardEffects());
  addLowering(passes, isForGpu, optimize);
}

void addKernelPipeline(OpPassManager &passes, bool fuse) {
  if (fuse)
    passes.addPass(kernel::createPlanFusion());
  passes.addPass(kernel::createAssignLayouts());
  passes.addPass(createNdToLinalg());
  passes.addPass(kernel::createFormParallelLoops());
  if (fuse)
    passes.addPass(kernel::createChainMatmuls());
  passes.addPass(kernel::createPack());
  if (fuse)
    passes.addPass(kernel::createFuseStages());
  passes.addPass(kernel::createCollapseLoops());
  if (fuse)
    passes.addPass(kernel::createSplitReductions());
  passes.addPass(kernel::createEncodeWeights());
  if (fuse)
    passes.addPass(kernel::createShareTables());
  passes.addPass(kernel::createOutline());
  passes.addPass(createCheckStage({IrStage::Kernels}));
}

void addLowering(OpPassManager &passes, bool isForGpu, bool fuse) {
  addKernelPipeline(passes, fuse);
  passes.addPass(
      isForGpu ? createLinalgToGpu({llvm::sys::Process::GetEnv("QUENCH_GPU_SCHEDULE").value_or("")})
               : createLinalgToCpu());
  addTidying(passes);
  passes.addPass(createScfToCf());
  if (isForGpu)
    passes.addPass(createGpuToNvvm());
  passes.addPass(createPollInLoops());
  passes.addPass(createCountReferences());
  passes.addPass(createCheckStage({IrStage::Counted}));
  passes.addPass(createRtToLLVM());
  passes.addPass(createReconcileUnrealizedCastsPass());
  passes.addPass(createCheckStage({IrStage::Llvm}));
}

void registerDialects(DialectRegistry &registry) {
  registry.insert<ts::TsDialect, nd::NdDialect, rt::RtDialect, autograd::AutogradDialect,
                  kernel::KernelDialect, plain::PlainDialect, arith::ArithDialect,
                  cf::ControlFlowDialect, func::FuncDialect, gpu::GPUDialect, LLVM::LLVMDialect,
                  linalg::LinalgDialect, math::MathDialect, memref::MemRefDialect, scf::SCFDialect,
                  tensor::TensorDialect, vector::VectorDialect>();
  registerTranslations(registry);
}

namespace {
struct CpuOptions : PassPipelineOptions<CpuOptions> {
  Option<std::string> cpu{*this, "cpu", llvm::cl::desc("LLVM's name for the CPU")};
};
} // namespace

void registerPassesAndPipelines() {
  registerConversionPasses();
  registerNdPasses();
  registerRtPasses();
  registerStagePasses();
  kernel::registerKernelPasses();
  plain::registerPlainPasses();
  registerPass(foldWeights);
  registerCanonicalizerPass();
  registerCSEPass();
  PassPipelineRegistration<>("nd-pipeline", "All that follows ts-to-nd within nd",
                             [](OpPassManager &passes) { addNdPipeline(passes, true); });
  PassPipelineRegistration<>("linalg-pipeline", "From ts-to-nd to upstream linalg on tensors",
                             addLinalgPipeline);
  PassPipelineRegistration<>("kernel-pipeline", "From nd to outlined kernels",
                             [](OpPassManager &passes) { addKernelPipeline(passes, true); });
  PassPipelineRegistration<CpuOptions>(
      "cpu-pipeline", "From nd to the LLVM dialect",
      [](OpPassManager &passes, const CpuOptions &options) {
        if (options.cpu.hasValue())
          passes.addPass(kernel::createSetTarget({"cpu", options.cpu}));
        addTargetPipeline(passes, /*isForGpu=*/false, /*optimize=*/true);
      });
}

} // namespace quench
