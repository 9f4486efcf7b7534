// The conversions between Quench's stages; Passes.td describes them.
#pragma once

#include "lib/Support/InputType.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace quench {

/// `withOthers` brings along the public methods that need no types and do compile.
std::unique_ptr<mlir::Pass> createTsToNd(std::vector<MethodRequest> methods, bool withOthers);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "conversions/Passes.h.inc"

} // namespace quench
