// Does arithmetic on constants at compile time, by compiling it for this machine and running it.
#pragma once

#include "mlir/Pass/Pass.h"

namespace quench {

std::unique_ptr<mlir::Pass> createFoldWeights();

} // namespace quench
