#include "lib/Target/GpuCode.h"

#include "lib/Support/Resources.h"
#include "lib/Target/Machine.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Constants.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

namespace quench {

Expected<std::unique_ptr<Module>> translateGrids(mlir::Operation *grids, LLVMContext &context) {
  std::unique_ptr<Module> code = mlir::translateModuleToLLVMIR(grids, context, "grids");
  if (!code)
    return createStringError("the kernels could not be translated to LLVM IR");
  adopt(*code, *gpuMachine());
  SMDiagnostic problem;
  std::string path = resourcePath("gpu-library.bc");
  std::unique_ptr<Module> library = parseIRFile(path, problem, context);
  if (!library || Linker::linkModules(*code, std::move(library)))
    return createStringError("cannot use " + path + ": " + problem.getMessage());
  for (Function &function : *code) {
    if (function.isDeclaration())
      continue;
    function.removeFnAttr("target-features");
    function.addFnAttr("no-builtins");
    function.setVisibility(GlobalValue::DefaultVisibility);
    if (function.getCallingConv() != CallingConv::PTX_Kernel)
      function.setLinkage(GlobalValue::InternalLinkage);
    else if (function.getName().contains("product")) // Or ptxas spills, to fit more blocks.
      function.addFnAttr("nvvm.minctasm", "1");
  }
  return code;
}

static void optimize(Module &grids) {
  runOptimizer(grids, *gpuMachine(), /*optimize=*/true, /*sanitize=*/false);
}

static SmallString<0> fileOf(Module &code, TargetMachine &machine, CodeGenFileType type) {
  SmallString<0> file;
  raw_svector_ostream stream(file);
  adopt(code, machine);
  runBackEnd(code, machine, type, stream);
  return file;
}

std::string ptxOf(Module &grids) {
  optimize(grids);
  return fileOf(grids, *gpuMachine(), CodeGenFileType::AssemblyFile).str().str();
}

SmallString<0> imageOf(Module &grids, const Target &target) {
  std::unique_ptr<TargetMachine> host = machineFor(target.common(), /*optimize=*/true);
  if (target.kind == Target::CudaEmulated) {
    optimize(grids);
    adopt(grids, *host);
    emulate(grids);
    return fileOf(grids, *host, CodeGenFileType::ObjectFile);
  }
  Module holder("image", grids.getContext());
  Constant *text = ConstantDataArray::getString(grids.getContext(), ptxOf(grids));
  auto *image = new GlobalVariable(holder, text->getType(), /*isConstant=*/true,
                                   GlobalValue::ExternalLinkage, text, kImage);
  image->setVisibility(GlobalValue::HiddenVisibility);
  return fileOf(holder, *host, CodeGenFileType::ObjectFile);
}

} // namespace quench
