// Compares a value with LibTorch's, leaf by leaf.
#pragma once

#include "tools/quench/Reference/Comparison.h"

#include <ATen/core/ivalue.h>

#include <set>

namespace quench {

/// The parts of a call's values that have been seen to change with the seed.
class Randomness {
public:
  /// Takes a value of one side under two seeds.
  void add(const c10::IValue &one, const c10::IValue &other, const std::string &path);
  /// Random elements do not explain another type or size.
  bool explains(const Difference &difference) const;

  bool raises = false; ///< Under some seeds only.

private:
  std::set<std::string> elements, wholes;
};

/// `perturbed` is None, or what stands for `theirs` in a call with perturbed inputs.
void collect(const c10::IValue &ours, const c10::IValue &theirs, c10::IValue perturbed,
             const std::string &path, const Randomness &randomness, std::vector<Difference> &found);

} // namespace quench
