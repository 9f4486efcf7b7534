// A best-first search. The draft that has got furthest is changed in one way at a time, starting
// with the tensors that the failing operator has used.
#include "lib/Inference/Search.h"

#include <list>
#include <set>

using namespace llvm;

namespace quench::inference {

namespace {

/// The drafts that differ from one by a change that could mend its failures, the likeliest first.
class Neighbours {
public:
  Neighbours(const Trial &trial, const Freedom &freedom) : draft(trial.draft), freedom(freedom) {
    for (const Failure &failure : trial.outcome.failures)
      if (failure.missingKey && addKey(*failure.missingKey))
        return;
    for (const Failure &failure : trial.outcome.failures)
      mend(failure);
  }

  std::deque<Draft> all;

private:
  bool addKey(const std::string &key) {
    for (auto [index, part] : enumerate(draft.parts(InputType::Record)))
      if (isRecordKey(key) && freedom.mayChange(part.first) &&
          !is_contained(part.second->keys, key)) {
        InputType &record = *all.emplace_back(draft).parts(InputType::Record)[index].second;
        record.keys.push_back(key);
        record.items.push_back(openTensor(freedom.usualDType, kUsualRank));
      }
    return !all.empty();
  }

  void change(ArrayRef<std::string> group, function_ref<void(InputType &)> edit) {
    Draft &next = all.emplace_back(draft);
    for (const std::string &path : group)
      if (freedom.mayChange(path))
        edit(next.tensor(path));
  }

  void changeRanks(ArrayRef<std::string> group) {
    for (int64_t rank : {1, 3, 4, 2, 0, int{kMaxRankTried}})
      change(group, [&](InputType &type) { type = openTensor(type.dtype, rank); });
  }

  void changeFloats(ArrayRef<std::string> group) {
    change(group, [](InputType &type) {
      type.dtype = isFloat(type.dtype) ? otherFloat(type.dtype) : type.dtype;
    });
  }

  void changeDType(const std::string &path, ArrayRef<DType> dtypes) {
    for (DType dtype : dtypes)
      change(path, [&](InputType &type) { type.dtype = dtype; });
  }

  void makeSizesOne(const Failure &failure) {
    for (const std::vector<SizeOf> &equal : failure.comparedSizes) {
      Draft &next = all.emplace_back(draft);
      for (const auto &[path, dimension] : equal)
        next.tensor(path).sizes[dimension].fixed = 1;
    }
  }

  void mend(const Failure &failure) {
    if (failure.isBySizes)
      makeSizesOne(failure);
    ArrayRef<std::string> suspects = failure.suspects;
    for (auto [index, path] : enumerate(suspects)) {
      changeDType(path, QUENCH_I64);
      changeRanks(path);
      changeDType(path, {QUENCH_B8, QUENCH_F32, QUENCH_F64});
      if (index + 1 == failure.operands) {
        changeFloats(suspects);
        changeRanks(suspects.take_front(failure.operands));
      }
    }
    if (!failure.isBySizes)
      makeSizesOne(failure);
    changeRanks(suspects);
    for (const std::string &path : suspects)
      changeDType(path, {QUENCH_I32, QUENCH_C64, QUENCH_U8});
  }

  Draft draft;
  const Freedom &freedom;
};

/// An operator checks ranks before sizes, so a failure by sizes has got further.
auto meritOf(const Outcome &outcome) {
  bool isBySizes = !outcome.failures.empty() && outcome.failures[0].isBySizes;
  return std::tuple(outcome.passes, outcome.passes && outcome.failures.empty(),
                    outcome.passes && !outcome.isRefused, outcome.operators, isBySizes);
}

struct Candidate {
  Trial trial;
  std::deque<Draft> untried;
};

} // namespace

Trial search(Oracle &oracle, Draft start, const Freedom &freedom) {
  std::list<Candidate> candidates; // The best first, and among equals the earliest.
  std::set<std::vector<std::string>> tried;
  auto consider = [&](Draft draft) {
    if (!tried.insert(draft.spell()).second)
      return;
    Trial trial{draft, oracle.ask(draft, freedom.conditions)};
    auto place = find_if(candidates, [&](const Candidate &other) {
      return meritOf(other.trial.outcome) < meritOf(trial.outcome);
    });
    candidates.insert(place, {trial, Neighbours(trial, freedom).all});
  };
  consider(std::move(start));
  while (!oracle.isExhausted() && std::ssize(tried) < freedom.maxTrials) {
    // One that passes may still fail on a path that only the run chooses, so it has neighbours too.
    auto next = candidates.front().trial.outcome.passes
                    ? candidates.begin()
                    : find_if(candidates, [](Candidate &each) { return !each.untried.empty(); });
    if (next == candidates.end() || next->untried.empty())
      break;
    Draft draft = std::move(next->untried.front());
    next->untried.pop_front();
    consider(std::move(draft));
  }
  return std::move(candidates.front().trial);
}

} // namespace quench::inference
