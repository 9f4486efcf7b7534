// Settles all that depends on which tensors require a gradient, before any gradient is written.
#pragma once

#include "conversions/TsToNd/Evaluator/Evaluator.h"
#include "dialects/autograd/Analysis/Sharing.h"

namespace quench::autograd {

/// Whether a leaf required a gradient at the time of a use, where that may have changed since.
using Gates = llvm::DenseMap<mlir::OpOperand *, mlir::Value>;

/// Answers `.grad`, and `requires_grad` of all that no gradient goes into. Raises where LibTorch
/// does for an output, an input or a write. Gives each autograd.backward its leaves.
Gates prepare(evaluation::Evaluator &evaluator, mlir::func::FuncOp function,
              const Sharing::Origins &parameters);

/// The arguments, and null for what the caller's containers hold.
Sharing::Origins callersTensors(mlir::func::FuncOp function);

} // namespace quench::autograd
