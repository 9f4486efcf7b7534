#include "tools/quench/Reference/Comparer.h"

#include "lib/Import/TorchScript/Exceptions.h"
#include "tools/quench/Reference/Differences.h"
#include "tools/quench/Reference/Peer.h"

namespace quench {
namespace {

using c10::IValue;

/// A coin that differs between the sides is taken for no coin once in 4 to this power.
constexpr uint64_t kMaxSeeds = 10;
constexpr int kMaxPerturbations = 4;

/// `perturbed` may be null.
Comparison compareOutcomes(const Outcome &ours, const Outcome &theirs, const Outcome *perturbed,
                           const Randomness &randomness) {
  Comparison comparison{ours.error, theirs.error, randomness.raises};
  if (ours.error || theirs.error)
    return comparison;
  // An ONNX file gives no arguments back.
  for (size_t index = 0; index < std::min(ours.values.size(), theirs.values.size()); ++index) {
    const auto &own = ours.values[index], &wanted = theirs.values[index];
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

} // namespace

llvm::Expected<std::vector<Comparison>> Comparer::compare(const Build &build,
                                                          llvm::ArrayRef<Call> calls) try {
  Run first = run(calls, 0, false);
  Outcomes theirs = std::move(first.outcomes), perturbed;
  bool mayBeRandom = first.hasDrawn && !build.isSeeded, isOnnx = !build.onnxFile.empty();
  auto runOurs = [&](uint64_t seed) {
    if (isOnnx) {
      std::vector<std::vector<IValue>> all;
      for (const Call &call : calls)
        all.push_back(argumentsFor(parameters(call.method), *call.holder, call.arguments));
      return Peer("written", build.onnxFile).run(all, {}).outcomes;
    }
    QuenchRun own(build, seed);
    Outcomes all;
    for (const Call &call : calls)
      all.push_back(own.call(call, parameters(call.method)));
    return all;
  };
  Outcomes ours = runOurs(0);

  std::vector<Randomness> randomness(calls.size());
  auto compareAll = [&] {
    std::vector<Comparison> all;
    for (size_t i = 0; i < calls.size(); ++i)
      all.push_back(compareOutcomes(ours[i], theirs[i], perturbed.empty() ? nullptr : &perturbed[i],
                                    randomness[i]));
    return all;
  };
  std::vector<Comparison> all = compareAll();
  // Either side may be the one that has drawn a rare value.
  for (uint64_t seed = 1; mayBeRandom && seed <= kMaxSeeds && llvm::any_of(all, hasUnexplained);
       ++seed) {
    addRandomness(randomness, theirs, run(calls, seed, false).outcomes);
    if (!isOnnx)
      addRandomness(randomness, ours, runOurs(seed));
    all = compareAll();
  }
  // A size may stay the same by chance, so only that is worth another try.
  for (int count = 0; count < kMaxPerturbations && (llvm::any_of(all, hasMismatch) ||
                                                    (count == 0 && llvm::any_of(all, mayBeNoise)));
       ++count) {
    perturbed = run(calls, 0, /*isPerturbed=*/true).outcomes;
    all = compareAll();
  }
  return all;
} catch (const std::exception &error) {
  return llvm::createStringError("the results cannot be compared: " + describe(error));
}

} // namespace quench
