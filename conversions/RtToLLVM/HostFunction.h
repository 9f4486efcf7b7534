// Rewrites the rt operations of a function into LLVM's, and into calls of the runtime.
#pragma once

#include "conversions/RtToLLVM/Tables.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace quench::host {

/// A kernel's arguments reach it in a frame, each in a slot of this size.
constexpr int64_t kSlotBytes = 8;

/// Gives the function the signature runtime::Function.
void lowerHostFunction(mlir::func::FuncOp function, Tables &tables, mlir::SymbolTable &symbols);

} // namespace quench::host
