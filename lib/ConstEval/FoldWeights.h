// Does arithmetic on constants at compile time, by compiling it for this machine and running it.
#pragma once

#include "mlir/Pass/Pass.h"

namespace quench {

/// Adds the passes from nd to the LLVM dialect, for a CPU.
using AddLowering = void (*)(mlir::OpPassManager &passes);

std::unique_ptr<mlir::Pass> createFoldWeights(AddLowering addLowering);

} // namespace quench
