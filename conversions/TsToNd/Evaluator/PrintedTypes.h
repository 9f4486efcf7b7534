// Holds the tensors of a printed graph to their printed dtypes and sizes. A difference shows that
// an operator, a constant or a weight is not what it was where the graph was printed.
#pragma once

#include "conversions/TsToNd/Evaluator/Evaluator.h"

namespace quench::evaluation {

/// For an operation that has just been evaluated. Gives null unless it is refused.
Fact checkPrintedTypes(Evaluator &e, mlir::Operation &op,
                       llvm::function_ref<Fact(mlir::Value)> factOf);

} // namespace quench::evaluation
