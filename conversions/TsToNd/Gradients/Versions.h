// Compiles a method that takes gradients twice, where an argument's size of 1 changes a rank.
//
// After `types.squeeze(-1)` on `i64[N]`, all that follows would otherwise be a union of two ranks,
// which nothing fuses across, and whose gradients would all go through a table.
#pragma once

#include "conversions/TsToNd/Evaluator.h"

namespace quench::gradients {

/// Ends the path if the method has to be evaluated again, for this size at 1 and at all else.
evaluation::Fact requestVersions(evaluation::Evaluator &evaluator, evaluation::Fact size);

/// Evaluates the body once for each version. The arguments must just have been bound.
evaluation::Fact inVersions(evaluation::Evaluator &evaluator, evaluation::Facts arguments,
                            llvm::function_ref<evaluation::Fact(evaluation::Facts)> body);

} // namespace quench::gradients
