#include "tools/quench/Reference/Reference.h"

#include "lib/Import/TorchScript/Importer.h"
#include "lib/Import/TorchScript/Loading/Examples.h"
#include "lib/Import/TorchScript/Nodes.h"
#include "tools/quench/Reference/Differences.h"
#include "tools/quench/Reference/OnnxRun.h"
#include "tools/quench/Reference/Parting.h"
#include "tools/quench/Reference/Runs.h"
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
using Outcomes = std::vector<Outcome>;

/// A coin that differs between the sides is taken for no coin once in 4 to this power.
constexpr uint64_t kMaxSeeds = 10;
constexpr int kMaxPerturbations = 4;

template <typename Run, typename... Options>
Outcomes outcomesOf(Run &&run, llvm::ArrayRef<Call> calls, Options... options) {
  Outcomes all;
  for (const Call &call : calls)
    all.push_back(run.call(call, options...));
  return all;
}

/// `perturbed` may be null.
Comparison compareOutcomes(const Outcome &ours, const Outcome &theirs, const Outcome *perturbed,
                           const Randomness &randomness) {
  Comparison comparison{ours.error, theirs.error, randomness.raises};
  if (ours.error || theirs.error)
    return comparison;
  for (auto [index, own] : llvm::enumerate(ours.values)) { // An ONNX file gives no arguments back.
    const auto &wanted = theirs.values[index];
    std::vector<Difference> found;
    collect(own.second, wanted.second,
            perturbed && !perturbed->error ? perturbed->values[index].second : IValue(),
            wanted.first, randomness, found);
    if (index > 0) // An argument needs a line only if it differs.
      std::erase_if(found, std::mem_fn(&Difference::isEqual));
    llvm::append_range(comparison.differences, found);
  }
  return comparison;
}

void addRandomness(llvm::MutableArrayRef<Randomness> randomness, const Outcomes &first,
                   const Outcomes &again) {
  for (auto [random, one, other] : llvm::zip_equal(randomness, first, again)) {
    random.raises |= one.error.has_value() != other.error.has_value();
    for (auto [value, redrawn] : llvm::zip(one.values, other.values))
      random.add(value.second, redrawn.second, value.first);
  }
}

bool hasUnexplained(const Comparison &comparison) {
  if (comparison.ourError.has_value() != comparison.theirError.has_value())
    return !comparison.raisesAtRandom;
  return llvm::any_of(comparison.differences,
                      [](const Difference &d) { return !d.isEqual() && !d.isRandom; });
}

bool mayBeNoise(const Comparison &comparison) {
  return llvm::any_of(comparison.differences,
                      [](const Difference &d) { return d.error > d.tolerance && !d.isRandom; });
}

bool hasMismatch(const Comparison &comparison) {
  return llvm::any_of(comparison.differences, [](const Difference &d) {
    return !d.mismatch.empty() && !d.isRandom && !d.isUnstable;
  });
}

class Archive : public Reference {
public:
  explicit Archive(const std::string &path)
      : file(std::make_shared<ArchiveFile>(path)), module(jit::load(file, c10::Device(c10::kCPU))) {
  }

  llvm::Expected<std::optional<std::vector<QuenchValue>>>
  examples(Invocation &ours, const std::string &method) override {
    std::vector<IValue> inputs = readExamples(file)[method];
    if (inputs.empty())
      return std::nullopt;
    llvm::Expected<QuenchValue> all = makeUpLike(ours, c10::ivalue::Tuple::create(inputs));
    if (!all)
      return all.takeError();
    return ours.items(*all).vec();
  }

  llvm::Expected<QuenchValue> randomTensor(Invocation &ours, DType dtype,
                                           llvm::ArrayRef<int64_t> sizes, int64_t fill) override {
    return makeUp(ours, static_cast<c10::ScalarType>(dtype), sizes.vec(), fill);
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
    outcomesOf(*attempts, calls.drop_back());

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

  llvm::Expected<std::vector<Comparison>> compare(const Build &build,
                                                  llvm::ArrayRef<Call> calls) override try {
    attempts.reset();
    std::optional<LibTorchRun> first(module);
    Outcomes theirs = outcomesOf(*first, calls), perturbed;
    bool mayBeRandom = first->hasDrawn() && !build.isSeeded;
    first.reset();
    bool isOnnx = !build.onnxFile.empty();
    Outcomes ours = isOnnx ? runOnOnnxRuntime(build.onnxFile, module, calls)
                           : outcomesOf(QuenchRun(build, module), calls);

    std::vector<Randomness> randomness(calls.size());
    auto compareAll = [&] {
      std::vector<Comparison> all;
      for (size_t i = 0; i < calls.size(); ++i)
        all.push_back(compareOutcomes(ours[i], theirs[i],
                                      perturbed.empty() ? nullptr : &perturbed[i], randomness[i]));
      return all;
    };
    std::vector<Comparison> all = compareAll();
    // Either side may be the one that has drawn a rare value.
    for (uint64_t seed = 1; mayBeRandom && seed <= kMaxSeeds && llvm::any_of(all, hasUnexplained);
         ++seed) {
      addRandomness(randomness, theirs, outcomesOf(LibTorchRun(module, seed), calls));
      if (!isOnnx)
        addRandomness(randomness, ours, outcomesOf(QuenchRun(build, module, seed), calls));
      all = compareAll();
    }
    // A size may stay the same by chance, so only that is worth another try.
    for (int count = 0;
         count < kMaxPerturbations &&
         (llvm::any_of(all, hasMismatch) || (count == 0 && llvm::any_of(all, mayBeNoise)));
         ++count) {
      perturbed = outcomesOf(LibTorchRun(module), calls, /*isPerturbed=*/true);
      all = compareAll();
    }
    return all;
  } catch (const std::exception &error) {
    return llvm::createStringError("the results cannot be compared: " + describe(error));
  }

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
  std::shared_ptr<ArchiveFile> file;
  jit::Module module;
  std::optional<LibTorchRun> attempts;
};

} // namespace

llvm::Expected<std::unique_ptr<Reference>> Reference::open(const std::string &path) try {
  return std::make_unique<Archive>(path);
} catch (const std::exception &) {
  return llvm::createStringError("LibTorch cannot run " + path +
                                 "; verify needs an archive from torch.jit.save");
}

} // namespace quench
