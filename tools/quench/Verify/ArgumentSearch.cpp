#include "tools/quench/Verify/ArgumentSearch.h"

#include "tools/quench/Verify/Frontier.h"

using namespace llvm;

namespace quench {

constexpr int64_t kMaxAttempts = 4000, kMaxAttemptsAtOtherMode = 300;
constexpr std::chrono::seconds kMaxTime(30);
constexpr int64_t kMaxElements = int64_t{1} << 21;
constexpr Scale kStart{2, 32, 0};

ArgumentSearch::ArgumentSearch(Reference &reference, const Build &build, std::string method,
                               ArrayRef<Call> earlier)
    : reference(reference), build(build), method(std::move(method)), earlier(earlier),
      deadline(std::chrono::steady_clock::now() + kMaxTime) {}

std::optional<Call> ArgumentSearch::make(Choices &choices) {
  Call call{method, makeHolder()};
  if (errorToBool(makeArguments(*call.holder, *build.api->method(build.indexOf(method)), kStart,
                                choices, kMaxElements)
                      .moveInto(call.arguments)))
    return std::nullopt;
  return call;
}

std::optional<Rejection> ArgumentSearch::attempt(const Call &call) {
  std::vector<Call> calls = earlier;
  calls.push_back(call);
  return reference.attempt(calls, build.api->has_state());
}

bool ArgumentSearch::isOver() const { return std::chrono::steady_clock::now() > deadline; }

void ArgumentSearch::restoreSizes(Found &found, std::optional<Rejection> &rejection,
                                  const Choices &start) {
  for (auto [index, first] : enumerate(start)) {
    if (first.kind != Choice::Size || found.choices[index].value == first.value)
      continue;
    Choices next = withValues(found.choices, {index}, first.value);
    std::optional<Call> call = make(next);
    if (!call || isOver())
      continue;
    std::optional<Rejection> again = attempt(*call);
    if (!again || (rejection && lineOf(again->error) == lineOf(rejection->error) &&
                   again->progress >= rejection->progress)) {
      found = {next, *call};
      rejection = again;
    }
  }
}

std::optional<ArgumentSearch::Found>
ArgumentSearch::search(Choices start, int64_t maxAttempts,
                       function_ref<bool(const Choices &)> skips) {
  // A tensor of a high rank is too large at first.
  while (!make(start) && any_of(start, [](const Choice &choice) { return choice.value > 1; }))
    for (Choice &choice : start)
      choice.value -= choice.value / 2;
  Frontier frontier(reference.integers(method));
  for (std::optional<Choices> next = start; next && maxAttempts > 0 && !isOver();
       next = frontier.pop()) {
    std::optional<Call> call = skips(*next) ? std::nullopt : make(*next);
    if (!call)
      continue;
    --maxAttempts;
    Found found{*next, *call};
    std::optional<Rejection> rejection = attempt(*call);
    if (!rejection || frontier.isNewLine(*rejection))
      restoreSizes(found, rejection, start);
    if (!rejection)
      return found;
    frontier.learn(found.choices, *rejection);
  }
  return std::nullopt;
}

std::optional<ArgumentSearch::Found> ArgumentSearch::find(Choices start) {
  return search(std::move(start), kMaxAttempts, [](const Choices &) { return false; });
}

std::optional<ArgumentSearch::Found> ArgumentSearch::findOtherMode(const Found &found) {
  auto hasSameIntegers = [&](const Choices &choices) {
    return all_of(zip(choices, found.choices), [](auto pair) {
      auto [own, known] = pair;
      return own.kind != Choice::Int || own.value == known.value;
    });
  };
  return search({}, kMaxAttemptsAtOtherMode, hasSameIntegers);
}

ArgumentSearch::Found ArgumentSearch::enlarge(Found found, bool isFar) {
  constexpr int64_t kCommonStride = 32;
  const Choices first = found.choices;
  for (const Group &group : groupsOf(first)) {
    int64_t size = first[group[0]].value;
    if (any_of(group, [&](size_t index) {
          return first[index].kind != Choice::Size || first[index].value != size ||
                 found.choices[index].value != size;
        }))
      continue;
    for (int64_t value : isFar ? std::array{3 * size, size + 2 * kCommonStride, size + 2}
                               : std::array{size + 1, size + kCommonStride, 2 * size}) {
      Choices next = withValues(found.choices, group, value);
      if (std::optional<Call> call = make(next); call && !isOver() && !attempt(*call)) {
        found = {next, *call};
        break;
      }
    }
  }
  return found;
}

} // namespace quench
