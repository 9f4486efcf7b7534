// The order of the passes.
#pragma once

#include "mlir/Pass/PassManager.h"

namespace quench {

struct NdToPlainOptions;

/// What `--precision bf16` and `--quantize` allow.
struct Rounding {
  bool toBf16 = false;
  int quantizedBits = 0;
};

/// All that follows ts-to-nd within nd.
void addNdPipeline(mlir::OpPassManager &passes, bool optimize);
/// In place of that, for an exit: to functions without writes.
void addPlainPipeline(mlir::OpPassManager &passes, const NdToPlainOptions &options);
/// The same, and on to upstream linalg on tensors.
void addLinalgPipeline(mlir::OpPassManager &passes);
/// From nd to outlined kernels, and a host program in rt.
void addKernelPipeline(mlir::OpPassManager &passes, bool fuse);
/// From nd to the LLVM dialect, for the module's target.
void addTargetPipeline(mlir::OpPassManager &passes, bool isForGpu, bool optimize,
                       const Rounding &rounding = {});

/// The same, without the optimisations within nd.
void addLowering(mlir::OpPassManager &passes, bool isForGpu, bool fuse);

void registerDialects(mlir::DialectRegistry &registry);
/// Makes every pass and pipeline available by name.
void registerPassesAndPipelines();

} // namespace quench
