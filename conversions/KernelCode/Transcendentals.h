// Polynomials in place of the C library's functions, which would take one lane at a time.
#pragma once

#include "mlir/IR/Operation.h"

namespace quench::kernel {

/// Expands exp and the logarithms in f32 and f64, and the other common functions in f32. All keep
/// NaN, infinities and subnormal numbers, and are off by a few units in the last place at most.
void expandTranscendentals(mlir::Operation *kernel, bool hasAvx512 = false);

} // namespace quench::kernel
