// The passes around nd-to-plain; Passes.td describes them.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace quench::plain {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "dialects/plain/Transforms/Passes.h.inc"

} // namespace quench::plain
