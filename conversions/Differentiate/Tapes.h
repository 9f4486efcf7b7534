// Carries values from a block of the forward pass to the block that reverses it.
//
// A tape is a boxed list, to which each run of the forward block appends one tuple.
#pragma once

#include "dialects/rt/IR/Rt.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace quench::autograd {

/// Calls a service of the runtime that gives a result.
mlir::Value service(mlir::ImplicitLocOpBuilder &builder, llvm::StringRef name,
                    mlir::ValueRange boxes);
/// Calls one that changes something, and gives nothing.
void perform(mlir::ImplicitLocOpBuilder &builder, llvm::StringRef name, mlir::ValueRange boxes);
/// Takes a number, a tensor or a box.
mlir::Value boxed(mlir::ImplicitLocOpBuilder &builder, mlir::Value value);
/// A box that only names the tensor, and through which no gradient passes.
mlir::Value keyOf(mlir::ImplicitLocOpBuilder &builder, mlir::Value tensor);

/// `reversed` uses values of `forward` as if they were in scope. This computes the views and
/// numbers among them again, and takes the rest from the tuple at `index`, which `reversed`
/// defines.
void connectByTape(mlir::Value tape, mlir::Value index, mlir::Block &forward, mlir::Block &reversed,
                   bool isDifferentiable);

} // namespace quench::autograd
