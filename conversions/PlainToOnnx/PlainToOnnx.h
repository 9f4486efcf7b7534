// Writes a module that nd-to-plain has made, with one method, as an ONNX file.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace quench::onnx_exit {

/// Fails after a diagnostic. With `int32`, the ends and the stored tensors have that for int64.
mlir::LogicalResult writeOnnx(mlir::ModuleOp module, llvm::StringRef path, bool int32);

} // namespace quench::onnx_exit
