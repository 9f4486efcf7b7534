// `requires_grad` in a method that takes no gradient. As under torch.no_grad, it is true of
// parameters and of their views.
#pragma once

#include "conversions/TsToNd/Evaluator.h"

namespace quench::gradients {

/// Answers false for a tensor that the run picks, and leaves a marker to have that checked.
bool isParameter(evaluation::Evaluator &evaluator, mlir::Value tensor);
/// Refuses each such answer that may be wrong, and removes the markers and tags.
void checkParameterQueries(evaluation::Evaluator &evaluator, mlir::func::FuncOp function);

} // namespace quench::gradients
