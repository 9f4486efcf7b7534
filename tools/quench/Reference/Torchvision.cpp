// Finds torchvision's C++ library, and has the stub schemas of its operators run its kernels.
#include "lib/Import/TorchScript/Loading/StubSchemas.h"
#include "lib/Support/Process/Faults.h"
#include "tools/quench/Reference/Reference.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/jit/runtime/operator.h>
#include <torch/headeronly/version.h>

#include <dlfcn.h>
#include <filesystem>

namespace quench {
namespace {

namespace fs = std::filesystem;

constexpr const char *kVariable = "QUENCH_TORCHVISION";

/// Only this library is ever loaded: the one beside it reads and writes image files.
std::optional<fs::path> findLibrary() {
  if (const char *given = std::getenv(kVariable))
    return fs::absolute(given);
  std::error_code error;
  // A wheel's command is site-packages/quench/bin/quench.
  std::vector<fs::path> sites{fs::read_symlink("/proc/self/exe", error) / ".." / ".." / ".."};
  std::vector<fs::path> libraries;
  if (Dl_info torch; dladdr(reinterpret_cast<void *>(&jit::getAllOperators), &torch))
    libraries.push_back(fs::path(torch.dli_fname).parent_path());
  for (const char *name : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    if (const char *prefix = std::getenv(name))
      libraries.push_back(fs::path(prefix) / "lib");
  for (const fs::path &folder : libraries)
    for (const fs::directory_entry &entry : fs::directory_iterator(folder, error))
      if (entry.path().filename().string().starts_with("python3"))
        sites.push_back(entry.path() / "site-packages");
  for (const fs::path &site : sites)
    if (fs::path path = (site / "torchvision" / "_C.so").lexically_normal();
        fs::exists(path, error))
      return path;
  return std::nullopt;
}

/// The kernels that pool regions would read outside their input.
void checkRegions(const c10::FunctionSchema &schema, const jit::Stack &arguments) {
  std::optional<int> input = schema.argumentIndexWithName("input"),
                     regions = schema.argumentIndexWithName("rois");
  if (!input || !regions)
    return;
  at::Tensor images = arguments[*regions].toTensor().select(1, 0);
  if (!images.gt(-1)
           .logical_and(images.lt(arguments[*input].toTensor().size(0)))
           .all()
           .item<bool>())
    throw std::runtime_error(schema.name() + " has a region whose batch index is out of range");
}

/// A stub schema takes any arguments, and says how many results the model expects.
void run(const c10::OperatorHandle &kernel, size_t results, jit::Stack &stack) {
  auto count = static_cast<size_t>(jit::pop(stack).toInt());
  jit::Stack arguments = jit::pop(stack, count);
  kernel.schema().checkAndNormalizeInputs(arguments);
  checkRegions(kernel.schema(), arguments);
  kernel.callBoxed(arguments);
  if (arguments.size() != results)
    throw std::runtime_error(kernel.schema().name() + " has another number of results");
  llvm::append_range(stack, arguments);
}

std::vector<c10::FunctionSchema> torchvisionSchemas(bool areStubs) {
  std::vector<c10::FunctionSchema> schemas;
  for (const std::shared_ptr<jit::Operator> &op : jit::getAllOperators())
    if (op->schema().name().starts_with("torchvision::") && op->isC10Op() != areStubs)
      schemas.push_back(op->schema());
  return schemas;
}

} // namespace

llvm::Error Reference::loadTorchvision() {
  std::vector<c10::FunctionSchema> stubs = torchvisionSchemas(/*areStubs=*/true);
  if (stubs.empty())
    return llvm::Error::success();
  auto failure = [&](const std::string &problem) {
    return llvm::createStringError(
        "the reference for " + stubs[0].name() + " is torchvision's library, which " + problem +
        "; install the torchvision that goes with PyTorch " TORCH_VERSION ", or set " + kVariable +
        " to the path of its _C.so");
  };
  std::optional<fs::path> path = findLibrary();
  if (!path)
    return failure("was not found");
  void *library = nullptr;
  blameCrashOnInput("loading " + path->string() + " crashed; it may be for another PyTorch",
                    [&] { library = dlopen(path->c_str(), RTLD_NOW); });
  if (!library)
    return failure(std::string("cannot be loaded: ") + dlerror());

  // Archives keep seeing the stubs alone, so that each is compiled as by `quench compile`.
  for (const c10::FunctionSchema &schema : torchvisionSchemas(/*areStubs=*/false))
    jit::deregisterOperator(schema);
  for (const c10::FunctionSchema &stub : stubs) {
    std::optional<c10::OperatorHandle> kernel =
        c10::Dispatcher::singleton().findSchema({stub.name(), ""});
    if (!kernel)
      return llvm::createStringError(path->string() + " has no operator " + stub.name());
    setStubKernel(stub.name(), [kernel, results = stub.returns().size()](jit::Stack &stack) {
      run(*kernel, results, stack);
    });
  }
  return llvm::Error::success();
}

} // namespace quench
