#include "lib/Import/TorchScript/Loading/StubSchemas.h"

#include "dialects/ts/Definitions.h"

#include "llvm/Support/SaveAndRestore.h"

#include <torch/csrc/jit/runtime/operator.h>

namespace quench {
namespace {

std::shared_ptr<jit::CompilationUnit> &definitions() {
  static auto unit = std::make_shared<jit::CompilationUnit>();
  return unit;
}

llvm::StringMap<std::function<void(jit::Stack &)>> &kernels() {
  static llvm::StringMap<std::function<void(jit::Stack &)>> all;
  return all;
}

jit::Function *definitionOf(llvm::StringRef qualified) {
  auto find = [](const llvm::Twine &name) {
    return definitions()->find_function((ts::kUsersPrefix + name).str());
  };
  auto [space, name] = qualified.split("::");
  jit::Function *own = find(space + "__" + name);
  return own || ts::isPyTorchs(qualified) ? own : find(name);
}

void run(jit::Function &function, jit::Stack &stack) {
  auto count = static_cast<size_t>(jit::pop(stack).toInt());
  c10::IValue result = function(jit::pop(stack, count));
  c10::TypeKind declared = function.getSchema().returns()[0].type()->kind();
  if (declared == c10::TypeKind::TupleType)
    llvm::append_range(stack, result.toTupleRef().elements());
  else if (declared != c10::TypeKind::NoneType)
    stack.push_back(result);
}

} // namespace

void declareStubSchema(const std::string &name, const std::string &results) {
  auto operation = [name, isRunning = std::make_shared<bool>()](jit::Stack &stack) {
    if (auto kernel = kernels().find(name); kernel != kernels().end())
      return kernel->second(stack);
    jit::Function *function = definitionOf(name);
    if (!function || *isRunning) // A function may call the operator that it replaces.
      throw std::runtime_error(name + " has no definition");
    llvm::SaveAndRestore inside(*isRunning, true);
    run(*function, stack);
  };
  // LibTorch saves a call without its arguments if the schema names none.
  for (const char *parameters : {"(Any first, ...)", "(...)"})
    jit::registerOperator(jit::Operator(name + parameters + " -> (" + results + ")", operation,
                                        c10::AliasAnalysisKind::CONSERVATIVE));
}

void defineStubSchemas(std::shared_ptr<jit::CompilationUnit> usersFunctions) {
  definitions() = std::move(usersFunctions);
}

void setStubKernel(const std::string &name, std::function<void(jit::Stack &)> kernel) {
  kernels()[name] = std::move(kernel);
}

} // namespace quench
