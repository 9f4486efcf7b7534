// The order of the passes.
#pragma once

#include "mlir/Pass/PassManager.h"

namespace quench {

/// All that follows ts-to-nd within nd.
void addNdPipeline(mlir::OpPassManager &passes, bool optimize);
/// From nd to upstream linalg on tensors.
void addSideExitPipeline(mlir::OpPassManager &passes);
/// From nd to the LLVM dialect.
void addCpuPipeline(mlir::OpPassManager &passes, const std::string &cpu, bool optimize);

/// The same, without the optimisations within nd.
void addCpuLowering(mlir::OpPassManager &passes, const std::string &cpu, bool fuse);

void registerDialects(mlir::DialectRegistry &registry);
/// Makes every pass and pipeline available by name.
void registerPassesAndPipelines();

} // namespace quench
