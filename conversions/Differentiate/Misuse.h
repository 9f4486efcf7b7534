// Makes a method raise where LibTorch's autograd is sure to, though a gradient could be computed.
#pragma once

#include "dialects/autograd/Analysis/Requirements.h"

namespace quench::autograd {

/// What has become of the tensors that an operator saved. lib/Operators/autograd/saved_tensors.py
/// agrees.
enum class Saved : int64_t { Intact, Freed, Overwritten };

/// The writes of the model's in-place operators, as against those inside other operators.
llvm::SmallVector<mlir::Operation *> inPlaceWrites(mlir::func::FuncOp function);

/// Gives a state to each autograd.save whose tensor a request may find freed or overwritten: a list
/// whose only item is a Saved, which the writes set. Removes all others.
void trackSavedTensors(mlir::func::FuncOp function, const Sharing::Origins &parameters);

} // namespace quench::autograd
