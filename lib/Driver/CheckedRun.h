// Runs passes, and tells a fault of Quench's own from a verdict on the model.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace quench {

constexpr int kOwnFault = 3;

/// Gives the exit status. Code that a pass has left invalid is reported as our bug, at the line of
/// the model that it was made for, or else at the nearest one.
int runChecked(mlir::PassManager &passes, mlir::ModuleOp module);

} // namespace quench
