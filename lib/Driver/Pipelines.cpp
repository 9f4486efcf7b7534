#include "lib/Driver/Pipelines.h"

#include "conversions/CheckStage/Passes.h"
#include "conversions/Passes.h"
#include "dialects/autograd/IR/Autograd.h"
#include "dialects/nd/Transforms/Passes.h"
#include "dialects/rt/IR/Rt.h"
#include "dialects/rt/Transforms/Passes.h"
#include "dialects/ts/Ts.h"
#include "lib/ConstEval/FoldWeights.h"
#include "lib/Target/CodeGen.h"

#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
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

void addNdPipeline(OpPassManager &passes, bool optimize) {
  passes.addPass(createCheckStage({IrStage::Evaluated}));
  addTidying(passes);
  passes.addPass(createCheckCopiedViews());
  if (optimize)
    passes.addPass(createRemoveMutation());
  passes.addPass(createPromoteWrittenConstants());
  passes.addPass(createCheckStage({IrStage::Nd}));
}

void addSideExitPipeline(OpPassManager &passes) {
  passes.addPass(createNdToTensors());
  passes.addPass(createReconcileUnrealizedCastsPass());
  addTidying(passes);
}

void addTargetPipeline(OpPassManager &passes, const Target &target, bool optimize) {
  passes.addPass(createResolveStrides());
  if (optimize) {
    passes.addPass(createSimplifyReshapes());
    passes.addPass(createNarrowBroadcasts());
    if (target.isGpu())
      passes.addPass(createNarrowMatmuls());
    addTidying(passes);
    passes.addPass(createFoldWeights());
    addTidying(passes);
    passes.addPass(createCacheInvariants());
    passes.addPass(createCanonicalizerPass());
  }
  if (target.isGpu())
    passes.addPass(createGuardEffects());
  addLowering(passes, target, optimize);
}

void addLowering(OpPassManager &passes, const Target &target, bool fuse) {
  passes.addPass(createNdToLinalg({target.cpuNames, fuse}));
  passes.addPass(
      target.isGpu()
          ? createLinalgToGpu(
                {target.tf32, llvm::sys::Process::GetEnv("QUENCH_GPU_SCHEDULE").value_or("")})
          : createLinalgToCpu({target.cpuNames}));
  addTidying(passes);
  passes.addPass(createSCFToControlFlowPass());
  if (target.isGpu())
    passes.addPass(createGpuToNvvm());
  passes.addPass(createPollInLoops());
  passes.addPass(createCountReferences());
  passes.addPass(createCheckStage({IrStage::Counted}));
  passes.addPass(createRtToLLVM({target.cpuNames}));
  passes.addPass(createReconcileUnrealizedCastsPass());
  passes.addPass(createCheckStage({IrStage::Llvm}));
}

void registerDialects(DialectRegistry &registry) {
  registry
      .insert<ts::TsDialect, nd::NdDialect, rt::RtDialect, autograd::AutogradDialect,
              arith::ArithDialect, cf::ControlFlowDialect, func::FuncDialect, gpu::GPUDialect,
              LLVM::LLVMDialect, linalg::LinalgDialect, math::MathDialect, memref::MemRefDialect,
              scf::SCFDialect, tensor::TensorDialect, vector::VectorDialect>();
  registerTranslations(registry);
}

namespace {
struct CpuOptions : PassPipelineOptions<CpuOptions> {
  Option<std::string> cpu{*this, "cpu", llvm::cl::desc("LLVM's name for the CPU"),
                          llvm::cl::init("native")};
};
} // namespace

void registerPassesAndPipelines() {
  registerConversionPasses();
  registerNdPasses();
  registerRtPasses();
  registerStagePasses();
  registerPass(createFoldWeights);
  registerCanonicalizerPass();
  registerCSEPass();
  registerPass([] { return createSCFToControlFlowPass(); });
  PassPipelineRegistration<>("nd-pipeline", "All that follows ts-to-nd within nd",
                             [](OpPassManager &passes) { addNdPipeline(passes, true); });
  PassPipelineRegistration<>("linalg-pipeline", "From nd to upstream linalg on tensors",
                             addSideExitPipeline);
  PassPipelineRegistration<CpuOptions>(
      "cpu-pipeline", "From nd to the LLVM dialect",
      [](OpPassManager &passes, const CpuOptions &options) {
        addTargetPipeline(passes, llvm::ExitOnError("error: ")(Target::named("cpu", options.cpu)),
                          true);
      });
}

} // namespace quench
