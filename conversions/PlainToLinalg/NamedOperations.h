// The named operations of linalg that stand for whole operators.
#pragma once

#include "dialects/plain/IR/Plain.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace quench::plain {

/// A convolution or a pooling. Null if linalg has none of that name.
mlir::Value namedWindows(mlir::ImplicitLocOpBuilder &b, OperatorOp op, mlir::ValueRange inputs,
                         mlir::Value initial);

} // namespace quench::plain
