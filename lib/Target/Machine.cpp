#include "lib/Target/Machine.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/IPO/StripDeadPrototypes.h"
#include "llvm/Transforms/Instrumentation/AddressSanitizer.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"

using namespace llvm;

namespace quench {

constexpr StringLiteral kKernelAttribute = "quench-kernel";

static std::unique_ptr<TargetMachine> create(StringRef name, StringRef cpu, StringRef features,
                                             bool optimize) {
  static once_flag once;
  llvm::call_once(once, [] {
    InitializeAllTargetInfos();
    InitializeAllTargets();
    InitializeAllTargetMCs();
    InitializeAllAsmPrinters();
    InitializeAllAsmParsers();
  });
  Triple triple(name);
  TargetOptions options;
  options.FunctionSections = options.DataSections = triple.isWasm();
  std::string problem;
  return std::unique_ptr<TargetMachine>(
      TargetRegistry::lookupTarget(triple, problem)
          ->createTargetMachine(triple, cpu, features, options,
                                triple.isOSLinux() ? Reloc::PIC_ : Reloc::Static, std::nullopt,
                                optimize ? CodeGenOptLevel::Default : CodeGenOptLevel::None));
}

std::unique_ptr<TargetMachine> machineFor(const Cpu &cpu, bool optimize) {
  // Unoptimised WebAssembly has more locals in a long function than engines allow.
  if (cpu.architecture == Cpu::Wasm)
    return create("wasm32-unknown-unknown", "generic", cpu.features(), /*optimize=*/true);
  return cpu.architecture == Cpu::X86
             ? create("x86_64-unknown-linux-gnu", "x86-64", cpu.features(), optimize)
             : create("aarch64-unknown-linux-gnu", "generic", cpu.features(), optimize);
}

std::unique_ptr<TargetMachine> gpuMachine(bool hasWarpGroups) {
  return create("nvptx64-nvidia-cuda", hasWarpGroups ? "sm_90a" : "sm_80",
                hasWarpGroups ? "+ptx80" : "+ptx70", /*optimize=*/true);
}

void adopt(Module &code, TargetMachine &machine) {
  code.setTargetTriple(machine.getTargetTriple());
  code.setDataLayout(machine.createDataLayout());
}

void specialize(Function &function, const Cpu &cpu) {
  function.addFnAttr("target-features", cpu.features());
  if (cpu.architecture == Cpu::Wasm) // LLVM would call more of the C library than we have.
    return function.addFnAttr("no-builtins");
  function.addFnAttr("tune-cpu", cpu.name == "aarch64" ? "generic" : cpu.name);
  // LLVM would otherwise split 512-bit vectors on processors where it prefers shorter ones.
  function.addFnAttr("min-legal-vector-width", std::to_string(cpu.vectorBytes * 8));
}

void markAsKernel(Function &function) { function.addFnAttr(kKernelAttribute); }

namespace {

/// The analyses that LLVM's passes ask for.
struct Optimizer {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder;

  explicit Optimizer(TargetMachine &machine) : builder(&machine, tuning()) {
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(components);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, components, modules);
  }

  /// The kernels are vectorised and unrolled already.
  static PipelineTuningOptions tuning() {
    PipelineTuningOptions tuning;
    tuning.LoopVectorization = tuning.LoopInterleaving = tuning.LoopUnrolling = false;
    tuning.SLPVectorization = false;
    return tuning;
  }
};

} // namespace

void optimizeForCpu(Module &code, TargetMachine &machine, bool optimize, bool sanitize) {
  // A kernel is scheduled already. The rest of -O2 takes three times as long, for about 1%.
  constexpr StringLiteral kKernelPasses = "sroa,early-cse,simplifycfg,reassociate,"
                                          "loop-mssa(licm,loop-rotate),"
                                          "instcombine<no-verify-fixpoint>,simplifycfg";
  Optimizer optimizer(machine);
  PassBuilder &builder = optimizer.builder;
  FunctionPassManager kernel, host;
  cantFail(builder.parsePassPipeline(kernel, kKernelPasses));
  // It takes boxes apart, which the quick instruction selector cannot.
  host.addPass(EarlyCSEPass());
  if (optimize)
    host.addPass(builder.buildFunctionSimplificationPipeline(OptimizationLevel::O2,
                                                             ThinOrFullLTOPhase::None));
  for (Function &function : code)
    if (!function.isDeclaration())
      (optimize && function.hasFnAttribute(kKernelAttribute) ? kernel : host)
          .run(function, optimizer.functions);
  ModulePassManager last;
  last.addPass(StripDeadPrototypesPass());
  if (sanitize)
    last.addPass(AddressSanitizerPass({}));
  last.run(code, optimizer.modules);
}

void optimizeForGpu(Module &code, TargetMachine &machine) {
  Optimizer optimizer(machine);
  optimizer.builder.buildPerModuleDefaultPipeline(OptimizationLevel::O2)
      .run(code, optimizer.modules);
}

void runBackEnd(Module &code, TargetMachine &machine, CodeGenFileType type,
                raw_pwrite_stream &output) {
  legacy::PassManager passes;
  machine.addPassesToEmitFile(passes, output, nullptr, type);
  passes.run(code);
}

} // namespace quench
