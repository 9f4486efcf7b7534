// The loops of each kind of stage.
#pragma once

#include "conversions/KernelCode/Parts.h"
#include "conversions/LinalgToCpu/VectorCode.h"
#include "lib/Support/Cpu.h"

namespace quench::cpu {

using kernel::Parts;
using kernel::yielded;

/// Emits this share of the stage at the builder's place.
void emitStage(mlir::ImplicitLocOpBuilder &b, const Cpu &cpu, const Parts &stage,
               const Share &share);

void emitReduction(VectorCode &code, const Parts &stage);
/// The sums never reach memory outside the stack.
void emitMatmul(VectorCode &code, const Cpu &cpu, const Parts &stage);

} // namespace quench::cpu
