// The conversions between Quench's stages; Passes.td describes them.
#pragma once

#include "lib/Support/InputType.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace quench {

std::unique_ptr<mlir::Pass> createTsToNd(std::vector<MethodRequest> methods);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "conversions/Passes.h.inc"

} // namespace quench
