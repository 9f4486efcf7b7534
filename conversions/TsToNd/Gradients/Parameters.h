// `requires_grad` in a method that takes no gradient. As under torch.no_grad, it is true of
// parameters, of the arguments that the caller has marked, and of their views.
#pragma once

#include "conversions/TsToNd/Evaluator/Evaluator.h"

namespace quench::autograd {

void unmark(evaluation::Evaluator &evaluator, mlir::Value tensor);
/// Leaves a marker for a tensor that the caller gives or the run picks.
evaluation::Fact askRequirement(evaluation::Evaluator &evaluator, mlir::Value tensor);
/// Replaces those markers by code, and removes the tags.
void answerRequirements(evaluation::Evaluator &evaluator, mlir::func::FuncOp function);

} // namespace quench::autograd
