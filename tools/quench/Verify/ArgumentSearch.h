// Looks for made-up arguments that a method takes, by trying them on the reference.
#pragma once

#include "tools/quench/ArgumentTypes.h"

#include <chrono>

namespace quench {

class ArgumentSearch {
public:
  /// Each attempt comes after the earlier calls. The time that it may take starts now.
  ArgumentSearch(Reference &reference, const Build &build, std::string method,
                 llvm::ArrayRef<Call> earlier = {});

  struct Found {
    Choices choices;
    Call call;
  };
  /// Starts from these choices, which may be empty.
  std::optional<Found> find(Choices start);
  /// An integer that had to be searched for, such as a sample rate, often picks a part of the
  /// model. This looks briefly for arguments with another.
  std::optional<Found> findOtherMode(const Found &found);
  /// Makes each size larger that the method lets be, by as little as it can or else by much.
  Found enlarge(Found found, bool isFar);

private:
  std::optional<Found> search(Choices start, int64_t maxAttempts,
                              llvm::function_ref<bool(const Choices &)> skips);
  /// Puts back each size that has changed since the start, if the call then gets just as far.
  void restoreSizes(Found &found, std::optional<Rejection> &rejection, const Choices &start);
  /// Gives nothing for arguments that are too large. Adds the choices that are missing.
  std::optional<Call> make(Choices &choices);
  std::optional<Rejection> attempt(const Call &call);
  bool isOver() const;

  Reference &reference;
  const Build &build;
  std::string method;
  std::vector<Call> earlier;
  std::chrono::steady_clock::time_point deadline;
};

} // namespace quench
