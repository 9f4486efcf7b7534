// LibTorch refuses an in-place operator whose input covers a part of its target.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace quench {

/// Replaces each `like` with nd::kApartAttribute by its values, behind a run-time check for each
/// input that may share the target's memory.
void checkOverlaps(mlir::ModuleOp module);

} // namespace quench
