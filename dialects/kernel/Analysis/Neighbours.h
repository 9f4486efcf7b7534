// Finds the launches that can all be put off until the last of them.
#pragma once

#include "dialects/kernel/IR/Kernel.h"

namespace quench::kernel {

/// How many of the first launches, which are in the order of one block, can be. One may pass a
/// check only if an error would leave its result unseen.
size_t countNeighbours(llvm::ArrayRef<LaunchOp> launches);

} // namespace quench::kernel
