// Translates LibTorch's source ranges into the lines that the model's author wrote.
#pragma once

#include "mlir/IR/Location.h"

#include <torch/csrc/jit/ir/ir.h>

namespace quench {

mlir::Location locationOf(mlir::MLIRContext *context, const torch::jit::SourceRange &saved);

/// The node's own line, or that of its use if it has none.
mlir::Location nearestLocation(mlir::MLIRContext *context, torch::jit::Node *node);

/// Adds the calls from which the node has been inlined.
mlir::Location withCallers(mlir::Location location, torch::jit::Node *node);

} // namespace quench
