// The few attributes of the kernel dialect that code outside the back end reads or sets.
#pragma once

#include "lib/Support/Target.h"
#include "mlir/IR/BuiltinOps.h"

namespace quench::kernel {

/// On a module: a TargetAttr.
constexpr llvm::StringLiteral kTargetAttribute = "kernel.target";
/// On a ts.loop or an scf.for: no iteration touches what another writes.
constexpr llvm::StringLiteral kParallelAttribute = "kernel.parallel";
/// On a kernel's function for a CPU: that CPU's number in the target.
constexpr llvm::StringLiteral kVariantAttribute = "kernel.variant";

void setTarget(mlir::ModuleOp module, const Target &target);
/// These take a module, or an operation in one.
Target targetOf(mlir::Operation *op);
bool isForGpu(mlir::Operation *op);

} // namespace quench::kernel
