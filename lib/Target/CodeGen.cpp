#include "lib/Target/CodeGen.h"

#include "lib/Support/Progress.h"
#include "lib/Target/Pieces.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"

#include "llvm/Bitcode/BitcodeReader.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Instrumentation/AddressSanitizer.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"

using namespace llvm;

namespace quench {

static std::unique_ptr<TargetMachine> machineFor(const CodeOptions &options) {
  static once_flag once;
  llvm::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
  });
  Triple triple("x86_64-unknown-linux-gnu");
  std::string problem;
  return std::unique_ptr<TargetMachine>(
      TargetRegistry::lookupTarget(triple, problem)
          ->createTargetMachine(
              triple, options.cpu.name, options.cpu.features, {}, Reloc::PIC_, std::nullopt,
              options.optimize ? CodeGenOptLevel::Default : CodeGenOptLevel::None));
}

static void transform(Module &module, TargetMachine &machine, const CodeOptions &options) {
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
      options.optimize ? OptimizationLevel::O2 : OptimizationLevel::O0);
  if (!options.optimize) // This takes boxes apart, which the quick instruction selector cannot.
    passes.addPass(createModuleToFunctionPassAdaptor(EarlyCSEPass()));
  if (options.sanitize)
    passes.addPass(AddressSanitizerPass({}));
  passes.run(module, modules);
}

static Expected<std::unique_ptr<Module>>
translate(mlir::ModuleOp module, const CodeOptions &options, LLVMContext &context) {
  std::unique_ptr<Module> code = mlir::translateModuleToLLVMIR(module, context, "model");
  if (!code)
    return createStringError("the program could not be translated to LLVM IR");
  std::unique_ptr<TargetMachine> machine = machineFor(options);
  code->setTargetTriple(machine->getTargetTriple());
  code->setDataLayout(machine->createDataLayout());
  for (Function &function : *code) {
    if (function.isIntrinsic())
      continue;
    function.setDoesNotThrow();
    if (options.sanitize)
      function.addFnAttr(Attribute::SanitizeAddress);
    // LLVM would otherwise split 512-bit vectors on processors where it prefers shorter ones.
    function.addFnAttr("min-legal-vector-width", std::to_string(options.cpu.vectorBytes * 8));
  }
  return code;
}

/// Without a type of file, prints LLVM IR.
static void emit(Module &code, const CodeOptions &options, std::optional<CodeGenFileType> type,
                 raw_pwrite_stream &output) {
  std::unique_ptr<TargetMachine> machine = machineFor(options);
  transform(code, *machine, options);
  if (!type)
    return code.print(output, nullptr);
  legacy::PassManager passes;
  machine->addPassesToEmitFile(passes, output, nullptr, *type);
  passes.run(code);
}

void registerTranslations(mlir::DialectRegistry &registry) {
  mlir::registerBuiltinDialectTranslation(registry);
  mlir::registerLLVMDialectTranslation(registry);
}

Error printCode(mlir::ModuleOp module, const CodeOptions &options, TextForm form,
                raw_pwrite_stream &output) {
  LLVMContext context;
  Expected<std::unique_ptr<Module>> code = translate(module, options, context);
  if (code)
    emit(**code, options,
         form == TextForm::LLVM ? std::nullopt : std::optional(CodeGenFileType::AssemblyFile),
         output);
  return code.takeError();
}

Expected<std::vector<SmallString<0>>> generateObjects(mlir::ModuleOp module,
                                                      const CodeOptions &options) {
  LLVMContext context;
  Expected<std::unique_ptr<Module>> code = translate(module, options, context);
  if (!code)
    return code.takeError();
  std::vector<SmallString<0>> pieces = cutIntoPieces(**code), objects(pieces.size());
  std::atomic<size_t> done = 0;
  DefaultThreadPool threads;
  for (size_t number = 0; number < pieces.size(); ++number)
    threads.async([&, number] {
      LLVMContext own;
      CodeOptions chosen = options;
      chosen.optimize &= number > 0;
      raw_svector_ostream stream(objects[number]);
      emit(*cantFail(parseBitcodeFile({pieces[number], "model"}, own)), chosen,
           CodeGenFileType::ObjectFile, stream);
      showProgress("generating code: " + Twine(++done) + " of " + Twine(pieces.size()));
    });
  threads.wait();
  return objects;
}

} // namespace quench
