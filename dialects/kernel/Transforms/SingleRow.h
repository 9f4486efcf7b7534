// Multiplies one row by a matrix where that lies, with no packing.
#pragma once

#include "dialects/kernel/Analysis/Stage.h"

namespace quench::kernel {

/// Replaces the launch of a matmul of floats, whose M is 1, by a reduction and then its epilogue.
void reduceSingleRow(LaunchOp launch, Symbols &symbols);

} // namespace quench::kernel
