// Takes the rt dialect out of a program that needs it only at its edges and for its errors.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace quench::lowering {

/// Each method comes to take tensors and numbers, and to return the leaves of its result. Errors
/// become cf.assert. What else needs the runtime is left for the caller to refuse.
mlir::LogicalResult makeSignaturesPlain(mlir::ModuleOp module);

} // namespace quench::lowering
