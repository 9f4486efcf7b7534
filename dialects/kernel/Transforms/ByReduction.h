// Multiplies operands that no register tile can read where they lie.
#pragma once

#include "dialects/kernel/Analysis/Stage.h"

namespace quench::kernel {

/// Replaces the launch of one matmul by that of a reduction, and one for the epilogue.
void multiplyByReduction(LaunchOp launch, Symbols &symbols);

} // namespace quench::kernel
