#include "tools/quench/Reference/Reference.h"

#include "lib/Formats/Bytes.h"
#include "lib/Import/TorchScript/Importer.h"
#include "lib/Import/TorchScript/Loading/Examples.h"
#include "lib/Import/TorchScript/Nodes.h"
#include "tools/quench/Reference/Comparer.h"
#include "tools/quench/Reference/Parting.h"
#include "tools/quench/Reference/PeerReference.h"
#include "tools/quench/Reference/Values.h"
#include "tools/quench/Reference/Variants.h"

#include <ATen/record_function.h>
#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/serialization/import.h>

#include <iostream>

namespace quench {
namespace {

using c10::IValue;

class Archive : public Comparer {
public:
  explicit Archive(const std::string &path)
      : file(std::make_shared<ArchiveFile>(path)), module(jit::load(file, c10::Device(c10::kCPU))) {
  }

  const char *name() const override { return "LibTorch"; }

  llvm::Expected<std::optional<std::vector<QuenchValue>>>
  examples(Invocation &ours, const std::string &method) override {
    std::vector<IValue> inputs = readExamples(file)[method];
    if (inputs.empty())
      return std::nullopt;
    llvm::Expected<QuenchValue> all =
        toOurs(ours, c10::ivalue::Tuple::create(inputs), /*keepsElements=*/false);
    if (!all)
      return all.takeError();
    return ours.items(*all).vec();
  }

  std::vector<int64_t> integers(const std::string &method) override {
    std::set<int64_t> all;
    auto add = [&](const IValue &value) {
      for (const IValue &item : itemsOf(value).value_or(std::vector{value}))
        if (item.isInt())
          all.insert(item.toInt());
    };
    for (const IValue &attribute : module.attributes())
      add(attribute);
    for (jit::Function *function : functionsOf(methodOf(module, method)))
      for (jit::Node *node : nodesOf(jit::toGraphFunction(*function).optimized_graph()))
        if (node->kind() == c10::prim::Constant)
          add(jit::toIValue(node->output()).value_or(IValue()));
    return {all.begin(), all.end()};
  }

  std::optional<Rejection> attempt(llvm::ArrayRef<Call> calls, bool hasState) override {
    std::cout.setstate(std::ios::badbit); // For the model's prints.
    if (hasState || !attempts)
      attempts.emplace(module);
    for (const Call &call : calls.drop_back())
      attempts->call(call);

    static int64_t operators;
    operators = 0;
    at::CallbackHandle counting = at::addThreadLocalCallback(at::RecordFunctionCallback(
        [](const at::RecordFunction &) -> std::unique_ptr<at::ObserverContext> {
          ++operators;
          return nullptr;
        }));
    std::optional<Raised> error = attempts->call(calls.back()).error;
    at::removeCallback(counting);
    std::cout.clear();
    return error ? std::optional(Rejection{*error, operators}) : std::nullopt;
  }

  bool hasVariants() const override { return true; }

  llvm::Expected<Build> compileSeeded(CompileVariant compile) override try {
    return Variant(file).compile(compile, /*isSeeded=*/true);
  } catch (const std::exception &error) {
    return llvm::createStringError(describe(error));
  }

  llvm::Expected<std::vector<Parting>> findPartings(llvm::ArrayRef<Call> calls, Tolerance tolerance,
                                                    CompileVariant compile) override try {
    return quench::findPartings(file, calls, tolerance, compile);
  } catch (const std::exception &error) {
    return llvm::createStringError(describe(error));
  }

private:
  Run run(llvm::ArrayRef<Call> calls, uint64_t seed, bool isPerturbed) override {
    attempts.reset();
    LibTorchRun own(module, seed);
    Outcomes all;
    for (const Call &call : calls)
      all.push_back(own.call(call, isPerturbed));
    return {all, own.hasDrawn()};
  }

  std::vector<c10::Argument> parameters(const std::string &method) override {
    return parametersOf(methodOf(module, method));
  }

  std::shared_ptr<ArchiveFile> file;
  jit::Module module;
  std::optional<LibTorchRun> attempts;
};

} // namespace

llvm::Expected<QuenchValue> randomTensor(Invocation &ours, DType dtype,
                                         llvm::ArrayRef<int64_t> sizes, int64_t fill) {
  return makeUp(ours, static_cast<c10::ScalarType>(dtype), sizes.vec(), fill);
}

llvm::Expected<std::unique_ptr<Reference>> Reference::open(const std::string &path,
                                                           const Build &build) {
  bool hasPeer = false;
  try {
    FileFormat format = identifyFormat(mapFile(path)->getBuffer());
    hasPeer = format == FileFormat::TorchExport || format == FileFormat::Onnx;
    return hasPeer ? openPeer(path, format, build) : std::make_unique<Archive>(path);
  } catch (const std::exception &error) {
    return llvm::createStringError(hasPeer ? error.what()
                                           : "LibTorch cannot run " + path +
                                                 "; verify needs an archive or an ONNX file");
  }
}

} // namespace quench
