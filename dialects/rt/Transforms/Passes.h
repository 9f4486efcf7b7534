// The passes that stay within rt; Passes.td describes them.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace quench {
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "dialects/rt/Transforms/Passes.h.inc"
} // namespace quench
