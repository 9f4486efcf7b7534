// Replaces the autograd operations in a function that takes gradients by the code for them.
#pragma once

#include "conversions/Differentiate/Differentiate.h"
#include "conversions/TsToNd/Evaluator/Evaluator.h"

namespace quench::autograd {

/// The evaluator runs the library's rules, and takes the refusals. It must be a new one.
Identities answerRequests(evaluation::Evaluator &evaluator, mlir::func::FuncOp function);

} // namespace quench::autograd
