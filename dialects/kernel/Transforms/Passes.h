// The passes that form kernels and arrange their stages; Passes.td describes them.
#pragma once

#include "dialects/kernel/IR/Kernel.h"
#include "dialects/rt/IR/Rt.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace quench::kernel {
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "dialects/kernel/Transforms/Passes.h.inc"
} // namespace quench::kernel
