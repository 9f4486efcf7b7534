#include "lib/Inference/Choices.h"

using namespace llvm;

namespace quench::inference {
namespace {

/// A tensor that has passed this many operators is unlikely to be rejected by a later one.
constexpr int64_t kOperatorsToPass = 150;
constexpr int64_t kMaxTrialsForSizes = 8;

int64_t countOnes(Draft draft) {
  int64_t count = 0;
  for (auto &[path, type] : draft.parts(InputType::Tensor))
    count += count_if(type->sizes, [](InputType::Size &size) { return size.fixed == 1; });
  return count;
}

/// For each size that the caller can choose, how many of the arguments' sizes have its value.
std::map<Polynomial, int> freeSizesOf(const Outcome &outcome) {
  std::map<Polynomial, int> counts;
  for (const auto &[path, use] : outcome.uses)
    for (const Polynomial &size : use.sizes)
      if (evaluation::symbolOf(size))
        ++counts[size];
  return counts;
}

int countFreeSizes(const Outcome &outcome) {
  int total = 0;
  for (auto &[size, count] : freeSizesOf(outcome))
    total += count;
  return total;
}

/// Variations of a trial that passes.
class Variations {
public:
  Variations(Oracle &oracle, Trial &trial) : oracle(oracle), trial(trial) {}

  /// Enough to see the first uses of these tensors.
  Conditions nearUses(const Paths &paths) const {
    int64_t first = 0;
    for (const std::string &path : paths)
      first = std::max(first, trial.outcome.uses.at(path).first);
    return {.horizon = first + kOperatorsToPass};
  }

  /// The sizes that must be 1 are sought anew.
  Trial withRanks(const Paths &paths, int64_t more) {
    Draft draft = trial.draft;
    for (auto &[path, type] : draft.parts(InputType::Tensor))
      if (int64_t rank = std::ssize(type->sizes) + more * is_contained(paths, path); rank >= 0)
        *type = openTensor(type->dtype, rank);
      else
        return {};
    return search(oracle, draft,
                  {.mayChange = [](StringRef) { return false; },
                   .maxTrials = kMaxTrialsForSizes,
                   .conditions = nearUses(paths)});
  }

  Draft edited(const Paths &paths, function_ref<void(InputType &)> edit) const {
    Draft draft = trial.draft;
    for (const std::string &path : paths)
      edit(draft.tensor(path));
    return draft;
  }

  bool isAsGood(const Outcome &outcome) const {
    return outcome.passes && outcome.failures.size() <= trial.outcome.failures.size() &&
           (!outcome.isRefused || trial.outcome.isRefused);
  }
  bool isNotRuledOut(const Outcome &outcome) const {
    return outcome.isCutShort || oracle.isExhausted() || isAsGood(outcome);
  }

  bool adopt(const Draft &draft, function_ref<bool(const Outcome &)> isBetter = nullptr) {
    Outcome outcome = oracle.ask(draft);
    if (!isAsGood(outcome) || (isBetter && !isBetter(outcome)))
      return false;
    trial = {draft, std::move(outcome)};
    return true;
  }

  /// Code that takes ranks only up to some limit means the highest to be used, if that frees a
  /// size.
  void addBatch(const Paths &paths) {
    std::optional<Draft> highest;
    for (int64_t more = 1; more <= kMaxRankTried - kUsualRank; ++more) {
      Trial higher = withRanks(paths, more);
      if (isAsGood(higher.outcome) && countOnes(higher.draft) <= countOnes(trial.draft)) {
        highest = higher.draft;
        continue;
      }
      auto isBySizes = std::mem_fn(&Failure::isBySizes);
      if (highest && !higher.outcome.passes && none_of(higher.outcome.failures, isBySizes))
        adopt(*highest, [&](auto &outcome) {
          return countFreeSizes(outcome) > countFreeSizes(trial.outcome);
        });
      return;
    }
  }

  /// What is only ever used as integers is meant to hold some. Counts are one for each row.
  void makeIntegers(const std::string &path) {
    TensorUse use = trial.outcome.uses.at(path);
    if (!isFloat(trial.draft.tensor(path).dtype) || use.meetsFloats)
      return;
    if (use.isCount && adopt(edited({path}, [](InputType &t) { t = openTensor(QUENCH_I64, 1); })))
      return;
    if (use.isCount || use.isCastToIntegers)
      adopt(edited({path}, [](InputType &type) { type.dtype = QUENCH_I64; }));
  }

  /// A size of 1 may have served an earlier draft, or may make up for a rank that is too high.
  void removeOnes(const std::string &path) {
    for (size_t dimension : reverse(seq(trial.draft.tensor(path).sizes.size())))
      if (ArrayRef sizes = trial.draft.tensor(path).sizes; sizes[dimension].fixed == 1)
        if (bool isLast = dimension + 1 == sizes.size();
            !adopt(edited({path}, [&](InputType &type) { type.sizes[dimension] = {}; })) && isLast)
          adopt(edited({path}, [](InputType &type) { type.sizes.pop_back(); }));
  }

  /// A size that only mirrors another tensor's goes, if the caller stays as free without it.
  /// Tensors that mirror all their sizes are meant to be alike.
  void dropMirroredSize(const std::string &path) {
    std::map<Polynomial, int> counts = freeSizesOf(trial.outcome);
    bool hasOwn = false, mirrors = false;
    for (const Polynomial &size : trial.outcome.uses.at(path).sizes)
      if (auto found = counts.find(size); found != counts.end())
        (found->second == 1 ? hasOwn : mirrors) = true;
    if (hasOwn && mirrors)
      adopt(edited({path}, [](InputType &type) { type.sizes.pop_back(); }),
            [&](auto &outcome) { return freeSizesOf(outcome).size() >= counts.size(); });
  }

  /// A tensor that has only taken on the sizes of what it meets may as well be one number.
  void makeScalar(const std::string &path) {
    const TensorUse &use = trial.outcome.uses.at(path);
    if (!use.sizes.empty() && all_of(use.sizes, [](auto &size) { return size.constant(); }))
      if (Draft draft = edited({path}, [](InputType &type) { type.sizes = {}; });
          isAsGood(oracle.ask(draft, nearUses({path}))))
        adopt(draft);
  }

  bool takesOtherRank(const Paths &paths) {
    return isNotRuledOut(withRanks(paths, -1).outcome) ||
           isNotRuledOut(withRanks(paths, 1).outcome);
  }

  /// Floats are changed together, and any other dtype to the one that is most like it.
  bool takesOtherDType(const Paths &paths) {
    Draft draft = edited(paths, [](InputType &type) {
      type.dtype = isFloat(type.dtype)        ? otherFloat(type.dtype)
                   : type.dtype == QUENCH_C64 ? QUENCH_C128
                                              : QUENCH_F32;
    });
    return isNotRuledOut(oracle.ask(draft, nearUses(paths)));
  }

private:
  Oracle &oracle;
  Trial &trial;
};

} // namespace

void preferUsualTypes(Oracle &oracle, Trial &trial, const Paths &paths, bool addsBatch) {
  Variations variations(oracle, trial);
  Paths used;
  for (const std::string &path : paths)
    if (trial.outcome.uses.at(path).first > 0)
      used.push_back(path);
  for (const std::string &path : used) {
    variations.makeIntegers(path);
    variations.removeOnes(path);
  }
  if (addsBatch && used.size() > 1)
    variations.addBatch(used);
  for (const std::string &path : used)
    if (addsBatch)
      variations.addBatch({path});
  for (const std::string &path : used) {
    variations.dropMirroredSize(path);
    variations.makeScalar(path);
  }
}

std::map<std::string, Guesses> findGuesses(Oracle &oracle, Trial &trial, const Paths &paths) {
  Variations variations(oracle, trial);
  Paths floats, all;
  for (const std::string &path : paths)
    if (isFloat(trial.draft.tensor(path).dtype))
      floats.push_back(path);
  bool allFloats = floats.size() > 1 && variations.takesOtherDType(floats);
  bool allRanks = paths.size() > 1 && variations.takesOtherRank(paths);
  std::map<std::string, Guesses> guesses;
  for (const std::string &path : paths)
    guesses[path] = {.dtype = (allFloats && is_contained(floats, path)) ||
                              variations.takesOtherDType({path}),
                     .rank = allRanks || variations.takesOtherRank({path})};

  // What is still found of the sizes when they may be 0 or 1 is sure.
  for (const auto &[path, use] : trial.outcome.uses)
    all.push_back(path);
  Conditions anySizes = variations.nearUses(all);
  anySizes.sizesAreLarge = false;
  Outcome strict = oracle.ask(trial.draft, anySizes);
  for (auto &[path, use] : trial.outcome.uses)
    for (auto [dimension, size] : enumerate(use.sizes)) {
      const TensorUse &sure = strict.uses[path];
      bool isSeen = dimension < sure.sizes.size();
      if (!isSeen || sure.sizes[dimension] != size)
        guesses[path].sizes.push_back(dimension);
      use.minSizes[dimension] =
          std::min(use.minSizes[dimension], isSeen ? sure.minSizes[dimension] : 0);
    }
  return guesses;
}

} // namespace quench::inference
