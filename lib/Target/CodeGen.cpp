#include "lib/Target/CodeGen.h"

#include "dialects/kernel/IR/Target.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Support/Process/Progress.h"
#include "lib/Target/GpuCode.h"
#include "lib/Target/HostFrames.h"
#include "lib/Target/Machine.h"
#include "lib/Target/Partitions.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/IntrinsicsWebAssembly.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/ThreadPool.h"

#include <malloc.h>

using namespace llvm;

namespace quench {

/// Host functions that are too long for the optimiser still get a real register allocator up to
/// this length, which about halves their code.
constexpr unsigned kWorthCompacting = 25000;

/// LLVM does not choose the relaxed instruction by itself.
static void useRelaxedMultiplyAdd(Module &code) {
  for (Function &function : make_early_inc_range(code))
    if (Type *type = function.getReturnType(); function.getIntrinsicID() == Intrinsic::fmuladd &&
                                               type->isVectorTy() &&
                                               type->getPrimitiveSizeInBits() == 128)
      function.replaceAllUsesWith(
          Intrinsic::getOrInsertDeclaration(&code, Intrinsic::wasm_relaxed_madd, type));
}

static Expected<std::unique_ptr<Module>>
translate(mlir::ModuleOp module, const CodeOptions &options, LLVMContext &context) {
  std::unique_ptr<Module> code = mlir::translateModuleToLLVMIR(module, context, "model");
  if (!code)
    return createStringError("the program could not be translated to LLVM IR");
  Cpu common = options.target.common();
  adopt(*code, *machineFor(common, options.optimize));
  mlir::SymbolTable symbols(module);
  for (Function &function : *code) {
    if (function.isIntrinsic())
      continue;
    function.setDoesNotThrow();
    if (options.sanitize)
      function.addFnAttr(Attribute::SanitizeAddress);
    mlir::Operation *source = symbols.lookup(function.getName());
    if (source && !function.isDeclaration())
      source->hasAttr(rt::kKernelAttribute) ? markAsKernel(function) : markAsHost(function);
    auto variant =
        source ? source->getAttrOfType<mlir::IntegerAttr>(kernel::kVariantAttribute) : nullptr;
    specialize(function, variant ? options.target.cpus[variant.getInt()] : common);
  }
  GlobalVariable *weights = code->getNamedGlobal(rt::kWeights);
  if (common.architecture == Cpu::X86) // They may be further from the code than 32 bits reach.
    weights->setCodeModel(CodeModel::Large);
  if (common.architecture == Cpu::Wasm) // The loader puts them where the linker's data ends.
    weights->setName("__heap_base");
  if (common.architecture == Cpu::Wasm && common.hasFma())
    useRelaxedMultiplyAdd(*code);
  return code;
}

/// Without a type of file, prints LLVM IR.
static void emit(Module &code, const CodeOptions &options, std::optional<CodeGenFileType> type,
                 raw_pwrite_stream &output, bool isCompact = false) {
  std::unique_ptr<TargetMachine> machine =
      machineFor(options.target.common(), options.optimize || isCompact);
  optimizeForCpu(code, *machine, options.optimize, options.sanitize);
  if (!options.sanitize) // The sanitizer has laid out the frame, with guards between the variables.
    moveHostFrames(code, machine->getOptLevel() == CodeGenOptLevel::None);
  type ? runBackEnd(code, *machine, *type, output) : code.print(output, nullptr);
}

/// Gives null if the module has no grids.
static Expected<std::unique_ptr<Module>> takeGrids(mlir::ModuleOp module, LLVMContext &context) {
  for (mlir::gpu::GPUModuleOp grids : module.getOps<mlir::gpu::GPUModuleOp>()) {
    Expected<std::unique_ptr<Module>> code = translateGrids(grids, context);
    grids.erase();
    return code;
  }
  return nullptr;
}

void registerTranslations(mlir::DialectRegistry &registry) {
  mlir::registerBuiltinDialectTranslation(registry);
  mlir::registerLLVMDialectTranslation(registry);
  mlir::registerGPUDialectTranslation(registry);
  mlir::registerNVVMDialectTranslation(registry);
}

Error printCode(mlir::ModuleOp module, const CodeOptions &options, TextForm form,
                raw_pwrite_stream &output) {
  LLVMContext context;
  Expected<std::unique_ptr<Module>> grids = takeGrids(module, context);
  if (!grids)
    return grids.takeError();
  if (form == TextForm::Ptx) {
    output << ptxOf(**grids);
    return Error::success();
  }
  Expected<std::unique_ptr<Module>> code = translate(module, options, context);
  if (code)
    emit(**code, options,
         form == TextForm::LLVM ? std::nullopt : std::optional(CodeGenFileType::AssemblyFile),
         output);
  return code.takeError();
}

Expected<std::vector<SmallString<0>>> generateObjects(mlir::ModuleOp module,
                                                      const CodeOptions &options) {
  LLVMContext context, gpuContext;
  Expected<std::unique_ptr<Module>> grids = takeGrids(module, gpuContext);
  if (!grids)
    return grids.takeError();
  Expected<std::unique_ptr<Module>> code = translate(module, options, context);
  if (!code)
    return code.takeError();
  module.getBody()->clear();
  std::vector<SmallString<0>> partitions = cutIntoPartitions(**code), objects(partitions.size());
  code->reset();
  malloc_trim(0); // The other threads have heaps of their own, and cannot reuse this one's.
  std::atomic<size_t> done = 0;
  DefaultThreadPool threads;
  if (*grids)
    threads.async(
        [&, image = &objects.emplace_back()] { *image = imageOf(**grids, options.target); });
  for (size_t number = 0; number < partitions.size(); ++number)
    threads.async([&, number] {
      LLVMContext own;
      CodeOptions chosen = options;
      chosen.optimize &= number > 0;
      raw_svector_ostream stream(objects[number]);
      std::unique_ptr<Module> partition =
          cantFail(parseBitcodeFile({partitions[number], "model"}, own));
      emit(*partition, chosen, CodeGenFileType::ObjectFile, stream,
           options.optimize && partition->getInstructionCount() < kWorthCompacting);
      showProgress("generating code: " + Twine(++done) + " of " + Twine(partitions.size()));
    });
  threads.wait();
  return objects;
}

} // namespace quench
