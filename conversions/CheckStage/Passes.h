// The check at the end of each stage; Passes.td describes it.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace quench {

enum class IrStage { Ts, Evaluated, Nd, Kernels, Counted, Llvm };

constexpr llvm::StringLiteral kCheckStage = "check-stage";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "conversions/CheckStage/Passes.h.inc"

} // namespace quench
