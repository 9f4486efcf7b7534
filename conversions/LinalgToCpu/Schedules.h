// The loop structures of the three kinds of kernel.
#pragma once

#include "conversions/LinalgToCpu/VectorCode.h"
#include "lib/Support/Cpu.h"

namespace quench::cpu {

using kernel::yielded;

void emitElementwise(VectorCode &code, mlir::linalg::GenericOp op);
void emitReduction(VectorCode &code, mlir::linalg::GenericOp op, mlir::Value neutral);
/// The epilogue's first input is the product, which never reaches memory outside the stack.
void emitContraction(VectorCode &code, const Cpu &cpu, mlir::linalg::GenericOp product,
                     mlir::linalg::GenericOp epilogue);

} // namespace quench::cpu
