// Reads the Python stack that PyTorch's exporters record on each node.
#pragma once

#include "mlir/IR/Location.h"

namespace quench {

/// Takes lines such as `File "model.py", line 41, in forward`, each before its source text, with
/// the innermost last. Gives nothing if there is no such line.
std::optional<mlir::Location> pythonStack(mlir::MLIRContext *context, llvm::StringRef text);

} // namespace quench
