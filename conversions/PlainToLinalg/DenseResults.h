// Upstream's bufferisation returns a slice as it lies, under a row-major type, if it starts at 0
// and its strides are dynamic.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace quench::plain {

/// Copies each result that may be such a slice.
void copySlicedResults(mlir::func::FuncOp function);

} // namespace quench::plain
