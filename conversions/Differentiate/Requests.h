// Replaces the markers in an evaluated method by the code that computes its gradients.
#pragma once

#include "conversions/TsToNd/Evaluator/Evaluator.h"

namespace quench::autograd {

/// The tensors of which it matters whether another value is the same one.
struct Identities {
  llvm::DenseSet<mlir::Value> tensors;
  llvm::DenseSet<int32_t> fetchedDetails; ///< Of those that come out of the caller's containers.
};

/// Refuses, through the evaluator that made the function, what cannot be differentiated.
Identities differentiate(evaluation::Evaluator &evaluator, mlir::func::FuncOp function);

} // namespace quench::autograd
