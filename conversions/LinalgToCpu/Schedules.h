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

/// These inputs of an elementwise stage lie along another loop than the last, if this `applies`.
struct Transposition {
  size_t loop;
  llvm::SmallVector<unsigned> inputs;
  mlir::Value applies;
};
std::optional<Transposition> findTransposition(VectorCode &code, const Parts &stage);
void emitTransposing(VectorCode &code, const Parts &stage, const Transposition &how);

void emitScatter(VectorCode &code, const Parts &stage);
void emitReduction(VectorCode &code, const Parts &stage);
/// The sums never reach memory outside the stack.
void emitMatmul(VectorCode &code, const Cpu &cpu, const Parts &stage);
void emitDotProducts(VectorCode &code, const Parts &stage);

} // namespace quench::cpu
