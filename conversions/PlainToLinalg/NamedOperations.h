// The named operations of linalg that stand for nd's functions and for whole operators.
#pragma once

#include "dialects/plain/IR/Plain.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace quench::plain {

/// For f32 and f64. Null if linalg has no operation for the function.
mlir::Value namedMap(mlir::ImplicitLocOpBuilder &b, nd::Function function, mlir::ValueRange inputs,
                     mlir::Value empty);

/// A convolution or a pooling. Null if linalg has none of that name.
mlir::Value namedWindows(mlir::ImplicitLocOpBuilder &b, OperatorOp op, mlir::ValueRange inputs,
                         mlir::Value initial);

} // namespace quench::plain
