#include "lib/Target/CodeGen.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Instrumentation/AddressSanitizer.h"

using namespace llvm;

namespace quench {

bool isSanitized() { return std::getenv("QUENCH_SANITIZE"); }

static std::unique_ptr<TargetMachine> machineFor(const Cpu &cpu, bool optimize) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  Triple triple("x86_64-unknown-linux-gnu");
  std::string problem;
  return std::unique_ptr<TargetMachine>(
      TargetRegistry::lookupTarget(triple, problem)
          ->createTargetMachine(triple, cpu.name, cpu.features, {}, Reloc::PIC_, std::nullopt,
                                optimize ? CodeGenOptLevel::Default : CodeGenOptLevel::None));
}

static void transform(Module &module, TargetMachine &machine, bool optimize) {
  // The kernels are vectorised and unrolled already.
  PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.LoopInterleaving = tuning.LoopUnrolling = false;
  tuning.SLPVectorization = false;
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine, tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  ModulePassManager passes = builder.buildPerModuleDefaultPipeline(
      optimize ? OptimizationLevel::O2 : OptimizationLevel::O0);
  if (isSanitized())
    passes.addPass(AddressSanitizerPass({}));
  passes.run(module, modules);
}

Error generateCode(mlir::ModuleOp module, const Cpu &cpu, bool optimize, CodeForm form,
                   raw_pwrite_stream &output) {
  mlir::registerBuiltinDialectTranslation(*module.getContext());
  mlir::registerLLVMDialectTranslation(*module.getContext());
  LLVMContext context;
  std::unique_ptr<Module> code = mlir::translateModuleToLLVMIR(module, context, "model");
  if (!code)
    return createStringError("the program could not be translated to LLVM IR");

  std::unique_ptr<TargetMachine> machine = machineFor(cpu, optimize);
  code->setTargetTriple(machine->getTargetTriple());
  code->setDataLayout(machine->createDataLayout());
  for (Function &function : *code) {
    if (function.isIntrinsic())
      continue;
    function.setDoesNotThrow();
    if (isSanitized())
      function.addFnAttr(Attribute::SanitizeAddress);
    // LLVM would otherwise split 512-bit vectors on processors where it prefers shorter ones.
    function.addFnAttr("min-legal-vector-width", std::to_string(cpu.vectorBytes * 8));
  }
  transform(*code, *machine, optimize);

  if (form == CodeForm::LLVM) {
    code->print(output, nullptr);
    return Error::success();
  }
  legacy::PassManager passes;
  machine->addPassesToEmitFile(passes, output, nullptr,
                               form == CodeForm::Object ? CodeGenFileType::ObjectFile
                                                        : CodeGenFileType::AssemblyFile);
  passes.run(*code);
  return Error::success();
}

} // namespace quench
