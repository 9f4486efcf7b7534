// Tells which of its arguments a kernel reads, and which it writes.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <string>

namespace quench::kernel {

/// On a scatter: points that differ in one of so many last loops never write to the same place.
constexpr llvm::StringLiteral kRowLoopsAttribute = "rt.row_loops";

/// A GpuKernel::Role for each argument of a kernel that still has its linalg operations.
std::string rolesOf(mlir::func::FuncOp kernel);

} // namespace quench::kernel
