#include "lib/Target/GpuCode.h"

#include "dialects/rt/IR/Rt.h"
#include "lib/Support/Resources.h"
#include "lib/Target/Machine.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace quench {

/// Reads only the named kernels of lib/Runtime/Gpu/Kernels, and what they call.
static Error linkDeviceKernels(Module &code, mlir::ArrayAttr names) {
  if (!names)
    return Error::success();
  SMDiagnostic problem;
  std::string path = resourcePath("gpu-kernels.bc");
  std::unique_ptr<Module> all = getLazyIRFileModule(path, problem, code.getContext());
  if (!all)
    return createStringError("cannot use " + path + ": " + problem.getMessage());
  for (StringRef name : names.getAsValueRange<mlir::StringAttr>()) {
    Function *kernel = all->getFunction(name);
    if (!kernel)
      return createStringError(path + " has no kernel " + name);
    code.getOrInsertFunction(name, kernel->getFunctionType());
  }
  return Linker::linkModules(code, std::move(all), Linker::LinkOnlyNeeded)
             ? createStringError("cannot link " + path)
             : Error::success();
}

Expected<std::unique_ptr<Module>> translateGrids(mlir::Operation *grids, LLVMContext &context) {
  std::unique_ptr<Module> code = mlir::translateModuleToLLVMIR(grids, context, "grids");
  if (!code)
    return createStringError("the kernels could not be translated to LLVM IR");
  adopt(*code, *gpuMachine());
  if (Error error = linkDeviceKernels(
          *code, grids->getParentOp()->getAttrOfType<mlir::ArrayAttr>(rt::kDeviceKernelsAttribute)))
    return error;
  SMDiagnostic problem;
  std::string path = resourcePath("gpu-library.bc");
  std::unique_ptr<Module> library = parseIRFile(path, problem, context);
  if (!library || Linker::linkModules(*code, std::move(library)))
    return createStringError("cannot use " + path + ": " + problem.getMessage());
  for (Function &function : *code) {
    if (function.isDeclaration())
      continue;
    function.removeFnAttr("target-features");
    function.removeFnAttr("target-cpu");
    function.addFnAttr("no-builtins");
    function.setVisibility(GlobalValue::DefaultVisibility);
    if (function.getCallingConv() != CallingConv::PTX_Kernel)
      function.setLinkage(GlobalValue::InternalLinkage);
  }
  return code;
}

static void optimize(Module &grids) { optimizeForGpu(grids, *gpuMachine()); }

static SmallString<0> fileOf(Module &code, TargetMachine &machine, CodeGenFileType type) {
  SmallString<0> file;
  raw_svector_ostream stream(file);
  adopt(code, machine);
  runBackEnd(code, machine, type, stream);
  return file;
}

bool needsWarpGroups(const Function &kernel) { return kernel.getName().ends_with("_sm90"); }

std::string ptxOf(Module &grids) {
  for (Function &function : make_early_inc_range(grids))
    if (needsWarpGroups(function))
      function.eraseFromParent();
  optimize(grids);
  return fileOf(grids, *gpuMachine(), CodeGenFileType::AssemblyFile).str().str();
}

/// A copy of the kernel and of all that it refers to.
static std::unique_ptr<Module> moduleOf(const Function &kernel) {
  SetVector<const Value *> needed;
  needed.insert(&kernel);
  auto addOperands = [&](const User &user) {
    for (const Value *operand : user.operand_values())
      if (isa<Constant>(operand) && !isa<ConstantData>(operand))
        needed.insert(operand);
  };
  for (size_t i = 0; i < needed.size(); ++i)
    if (const auto *function = dyn_cast<Function>(needed[i]))
      for_each(instructions(function), addOperands);
    else
      addOperands(*cast<User>(needed[i]));
  ValueToValueMapTy copies;
  std::unique_ptr<Module> alone = CloneModule(
      *kernel.getParent(), copies, [&](const GlobalValue *each) { return needed.contains(each); });
  for (GlobalValue &each : make_early_inc_range(alone->global_values()))
    if (each.isDeclaration() && each.use_empty())
      each.eraseFromParent();
  return alone;
}

static std::map<std::string, Constant *> ptxOfEach(Module &grids) {
  std::unique_ptr<TargetMachine> machines[] = {gpuMachine(), gpuMachine(/*hasWarpGroups=*/true)};
  std::map<std::string, Constant *> images;
  for (Function &kernel : grids)
    if (kernel.getCallingConv() == CallingConv::PTX_Kernel)
      images[kernel.getName().str()] = ConstantDataArray::getString(
          grids.getContext(), fileOf(*moduleOf(kernel), *machines[needsWarpGroups(kernel)],
                                     CodeGenFileType::AssemblyFile));
  return images;
}

SmallString<0> imageOf(Module &grids, const Target &target) {
  std::unique_ptr<TargetMachine> host = machineFor(target.common(), /*optimize=*/true);
  LLVMContext &context = grids.getContext();
  bool isEmulated = target.kind == Target::CudaEmulated;
  Module texts("images", context), &holder = isEmulated ? grids : texts;
  optimize(grids);
  adopt(holder, *host);
  auto define = [&](Constant *contents) {
    return new GlobalVariable(holder, contents->getType(), /*isConstant=*/true,
                              GlobalValue::PrivateLinkage, contents);
  };
  std::map<std::string, Constant *> images = isEmulated ? emulate(grids) : ptxOfEach(grids);
  SmallVector<Constant *> fields{ConstantInt::get(Type::getInt64Ty(context), images.size())};
  for (auto &[name, code] : images)
    fields.append({define(ConstantDataArray::getString(context, name)), define(code)});
  GlobalVariable *table = define(ConstantStruct::getAnon(fields));
  table->setName("quench_gpu_images");
  table->setLinkage(GlobalValue::ExternalLinkage);
  table->setVisibility(GlobalValue::HiddenVisibility);
  return fileOf(holder, *host, CodeGenFileType::ObjectFile);
}

} // namespace quench
