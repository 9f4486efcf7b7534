// Chooses among the drafts that a method takes, and tells which of its parts are only a choice.
#pragma once

#include "lib/Inference/Search.h"

namespace quench::inference {

/// Gives the tensors with these paths the types that a caller most likely has. The trial must pass,
/// and still does afterwards.
void preferUsualTypes(Oracle &oracle, Trial &trial, const Paths &paths, bool addsBatch);

/// The parts of a tensor's type that another might replace.
struct Guesses {
  bool dtype = false, rank = false;
  std::vector<size_t> sizes; ///< Fixed or named, though a size of 1 might do.
};

/// Only the tensors in `paths` have a dtype and a rank to doubt. What the budget leaves untested
/// is a guess. The trial's `minSizes` are lowered to what is sure.
std::map<std::string, Guesses> findGuesses(Oracle &oracle, Trial &trial, const Paths &paths);

} // namespace quench::inference
