// What an evaluation cannot compile. It is no diagnostic yet, as a later evaluation may succeed.
#pragma once

#include "mlir/IR/Location.h"

namespace quench::evaluation {

struct Refusal {
  mlir::Location location;
  std::string message, advice;
  bool isLimit = false; ///< It ends the evaluation, and no other is tried.
};

inline bool isPastLimit(llvm::ArrayRef<Refusal> refusals) {
  return !refusals.empty() && refusals.back().isLimit;
}

/// Emits each refusal as an error, once for each line where it occurs.
void report(llvm::ArrayRef<Refusal> refusals);

} // namespace quench::evaluation
