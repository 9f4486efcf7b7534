// The order of the passes.
#pragma once

#include "lib/Support/Target.h"
#include "mlir/Pass/PassManager.h"

namespace quench {

/// All that follows ts-to-nd within nd.
void addNdPipeline(mlir::OpPassManager &passes, bool optimize);
/// From nd to upstream linalg on tensors.
void addSideExitPipeline(mlir::OpPassManager &passes);
/// From nd to the LLVM dialect.
void addTargetPipeline(mlir::OpPassManager &passes, const Target &target, bool optimize);

/// The same, without the optimisations within nd.
void addLowering(mlir::OpPassManager &passes, const Target &target, bool fuse);

void registerDialects(mlir::DialectRegistry &registry);
/// Makes every pass and pipeline available by name.
void registerPassesAndPipelines();

} // namespace quench
