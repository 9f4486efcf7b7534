// Proposes types for a method's arguments, from its code alone. docs/internals/inference.md says
// how.
#pragma once

#include "conversions/TsToNd/Interface/Methods.h"
#include "lib/Inference/Outcome.h"

namespace quench::inference {

struct ProposedTensor {
  std::string path, type;
  std::vector<std::string> guesses; ///< "dtype", "rank", or as in "size(1)".
};

struct Proposal {
  /// If not, the types are those with which the method has got furthest.
  bool isFound = false;
  bool isRefused = false;  ///< The compiler cannot do something that they lead to.
  bool isCutShort = false; ///< The budget has ended the search for them.
  int64_t cost = 0;        ///< Of compiling, estimated in steps of the evaluator.
  std::vector<std::string> inputs;
  std::vector<ProposedTensor> tensors;
  std::vector<std::string> conditions; ///< On sizes, where a type cannot say them.
  std::map<std::string, Keys> keys;
};

/// Takes its steps from `budget`. `usualDType` is the first to be tried.
Proposal proposeTypes(const evaluation::Model &model, evaluation::Library &library,
                      const evaluation::Method &method, DType usualDType, int64_t &budget);

} // namespace quench::inference
