// Compares a compiled model's calls with a reference's, and tells randomness and rounding from
// faults.
#pragma once

#include "tools/quench/Reference/Reference.h"
#include "tools/quench/Reference/Runs.h"

namespace quench {

using Outcomes = std::vector<Outcome>;

class Comparer : public Reference {
public:
  llvm::Expected<std::vector<Comparison>> compare(const Build &build,
                                                  llvm::ArrayRef<Call> calls) override;

protected:
  struct Run {
    Outcomes outcomes;
    bool hasDrawn;
  };
  /// Makes the calls on the reference. Perturbed arguments differ in their last bits.
  virtual Run run(llvm::ArrayRef<Call> calls, uint64_t seed, bool isPerturbed) = 0;
  virtual std::vector<c10::Argument> parameters(const std::string &method) = 0;
};

} // namespace quench
