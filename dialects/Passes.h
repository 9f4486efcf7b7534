// Passes that stay within the nd and rt dialects; Passes.td describes them.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace quench {
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "dialects/Passes.h.inc"
} // namespace quench
