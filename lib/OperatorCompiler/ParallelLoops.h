// Turns `for i in nd.parallel(n)`, which TorchScript reads as a loop over a list, into a counted
// loop that is marked as parallel.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace quench {

/// Fails with a diagnostic if the list is put to any other use.
mlir::LogicalResult markParallelLoops(mlir::ModuleOp library);

} // namespace quench
