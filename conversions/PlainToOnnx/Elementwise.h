// nd's functions and upstream's scalar operations, in the operators and dtypes that ONNX Runtime
// has.
#pragma once

#include "conversions/PlainToOnnx/Graph.h"
#include "dialects/nd/IR/Nd.h"

namespace quench::onnx_exit {

/// The operands broadcast against each other.
Wire apply(GraphBuilder &g, nd::Function function, llvm::ArrayRef<Wire> operands);
/// As nd's cast.
Wire convert(GraphBuilder &g, Wire x, mlir::Type element);
/// Whether the integers plainly are no larger than sizes. Of two int64 that differ in bit 31, ONNX
/// Runtime's Max, Min and their reductions may pick the wrong one.
bool isNarrow(Wire x, int depth = 6);
/// The same bits as another dtype of that width, by arithmetic.
Wire reinterpret(GraphBuilder &g, Wire x, mlir::Type element);
/// The dtype in which ONNX Runtime has most operators for this one.
mlir::Type workingType(mlir::Type element);

/// For an operation of arith or math. Null if ONNX has no form for it.
Wire applyScalar(GraphBuilder &g, mlir::Operation *op, llvm::ArrayRef<Wire> operands);

} // namespace quench::onnx_exit
