// `requires_grad` in a method that takes no gradient. As under torch.no_grad, it is true of
// parameters, of the arguments that the caller has marked, and of their views.
#pragma once

#include "conversions/TsToNd/Evaluator/Evaluator.h"

namespace quench::autograd {

void unmark(evaluation::Evaluator &evaluator, mlir::Value tensor);
/// Leaves an autograd.requires_grad for a tensor that the caller gives or the run picks.
evaluation::Fact askRequirement(evaluation::Evaluator &evaluator, mlir::Value tensor);

} // namespace quench::autograd
