// Makes a method raise where LibTorch's autograd is sure to, though a gradient could be computed.
#pragma once

#include "conversions/TsToNd/Evaluator.h"
#include "conversions/TsToNd/Gradients/Requirements.h"

namespace quench::gradients {

/// What has become of the tensors that an operator saved. lib/Operators/saved_tensors.py agrees.
enum class Saved : int64_t { Intact, Freed, Overwritten };

/// Raises before each in-place operator that records a write to a leaf, or to a view of one.
void checkWritesToLeaves(evaluation::Evaluator &evaluator, mlir::func::FuncOp function,
                         const Sharing::Origins &parameters);

/// Gives a last operand to each `saves` marker whose tensor a pass may find freed or overwritten: a
/// list whose only item is a Saved, which the writes set. Removes all other such markers.
void trackSavedTensors(mlir::func::FuncOp function, const Sharing::Origins &parameters);

} // namespace quench::gradients
