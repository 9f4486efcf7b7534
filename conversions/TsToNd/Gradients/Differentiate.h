// Replaces the markers in an evaluated method by the code that computes its gradients.
#pragma once

#include "conversions/TsToNd/Evaluator.h"

namespace quench::gradients {

/// Refuses, through the evaluator that made the function, what cannot be differentiated.
void differentiate(evaluation::Evaluator &evaluator, mlir::func::FuncOp function);

} // namespace quench::gradients
