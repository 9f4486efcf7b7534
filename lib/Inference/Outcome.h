// What one evaluation of a method has shown of a draft of its types.
#pragma once

#include "lib/Support/InputType.h"
#include "lib/Support/Polynomial.h"

#include "llvm/ADT/MapVector.h"

#include <map>

namespace quench::inference {

using Paths = std::vector<std::string>;
/// A tensor's path, and one of its dimensions.
using SizeOf = std::pair<std::string, size_t>;

/// An error that is certain on the path that leads to it.
struct Failure {
  std::optional<std::string> missingKey;
  /// The tensors that have been used so far, the last to be used first.
  Paths suspects;
  size_t operands = 0; ///< How many of those have flowed into that last use.
  /// The sizes that have been compared last. Those in a group are known to be equal.
  std::vector<std::vector<SizeOf>> comparedSizes;
  bool isBySizes = false; ///< As against by a rank, a dtype or another constant.
};

struct TensorUse {
  /// With all that the code has required of them. Empty inside a run-time container.
  std::vector<Polynomial> sizes;
  std::vector<int64_t> minSizes;
  std::optional<int64_t> elements;
  int64_t first = 0, last = 0; ///< Counted in operators, from 1.
  // What happens to the floats that come from this tensor alone.
  bool meetsFloats = false; ///< They are computed with a tensor of other floats.
  bool isCastToIntegers = false;
  bool isCount = false; ///< One becomes an int, or they are compared with integers.
};

/// Whether a method cannot do without each key, in the order of the code.
using Keys = llvm::MapVector<std::string, bool, std::map<std::string, unsigned>>;

struct Outcome {
  /// Some call may return, or the evaluation has reached its horizon.
  bool passes = false;
  bool isRefused = false;  ///< The compiler cannot do something that it has met.
  bool isCutShort = false; ///< By the budget, and so it shows nothing.
  int64_t operators = 0;   ///< The model's calls that have given a result.
  int64_t cost = 0;        ///< Of compiling, estimated in steps of the evaluator.
  /// Those of operators, on any path, and else the `raise` that has ended the last path.
  std::vector<Failure> failures;
  std::map<std::string, TensorUse> uses;
  std::map<std::string, Keys> keys; ///< By the dictionary's path.
  std::vector<InputType> results;   ///< The result and the items of its tuples.
};

} // namespace quench::inference
