// Changes the sizes of upstream's tensors by the operations that other compilers see through best.
#pragma once

#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace quench::plain {

/// The first `before` and the last `after` dimensions stay as they are.
mlir::Value reshaped(mlir::ImplicitLocOpBuilder &b, mlir::Value tensor,
                     llvm::ArrayRef<mlir::OpFoldResult> sizes, size_t before = 0, size_t after = 0);

/// Reorders, repeats and drops dimensions, as a view with this map does.
mlir::Value rearranged(mlir::ImplicitLocOpBuilder &b, mlir::Value tensor, mlir::AffineMap map,
                       llvm::ArrayRef<mlir::OpFoldResult> sizes);

} // namespace quench::plain
