// Changes a draft until the method takes it, guided by where the evaluation fails.
#pragma once

#include "lib/Inference/Oracle.h"

namespace quench::inference {

constexpr int64_t kMaxRankTried = 5;

struct Trial {
  Draft draft;
  Outcome outcome;
};

struct Freedom {
  /// Whether the tensor with this path may get another rank or dtype. Any size may become 1.
  std::function<bool(llvm::StringRef)> mayChange;
  DType usualDType = QUENCH_F32; ///< That of a new entry of a dictionary.
  int64_t maxTrials = 1000;
  Conditions conditions;
};

/// Gives the best that it has found: one that passes, or else the one that gets furthest.
Trial search(Oracle &oracle, Draft start, const Freedom &freedom);

} // namespace quench::inference
