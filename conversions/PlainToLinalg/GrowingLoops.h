// Upstream's canonicaliser takes a tensor that an scf.for carries to keep its first sizes.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace quench::plain {

/// Turns each scf.for in which a size may change into an scf.while.
void rewriteGrowingLoops(mlir::func::FuncOp function);

} // namespace quench::plain
