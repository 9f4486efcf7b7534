// Prints how each call compares, and the verdict.
#pragma once

#include "tools/quench/Reference/Reference.h"

#include <map>

namespace quench {

class Report {
public:
  Report(Tolerance tolerance, const char *theirName) : tolerance(tolerance), theirName(theirName) {}

  /// `seeded` is null, or the same call on a variant that draws LibTorch's numbers. It then decides
  /// what is random. Returns false if the call differs.
  bool add(const std::string &title, const Call &call, const Comparison &comparison,
           const Comparison *seeded);
  void add(llvm::ArrayRef<Parting> partings, llvm::ArrayRef<Call> calls) const;

  llvm::Error verdict() const;

private:
  enum class Finding { Matches, ProvesNothing, Differs }; ///< From the best to the worst.
  Finding judge(const Difference &difference) const;
  Finding add(const Comparison &comparison, const Comparison *seeded);
  Finding add(const Difference &difference, bool isSeeded);

  Tolerance tolerance;
  const char *theirName;
  double cost = 0;
  int64_t calls = 0, matching = 0, differing = 0;
  bool isRandom = false;
  std::map<std::string, bool> hasMatched; ///< For each method.
};

} // namespace quench
