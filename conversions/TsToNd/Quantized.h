// Quantised tensors. Each is a tuple of its integers, scale, zero point and axis, with a detail of
// its own, so it joins and boxes as tuples do. lib/Operators/quantized_*.py give it its meaning.
#pragma once

#include "conversions/TsToNd/Evaluator.h"

namespace quench::evaluation {

/// Any other tuple's detail is its length.
constexpr int32_t kQuantizedDetail = -1;

template <typename FormOrNode>
bool isQuantized(const FormOrNode &value) {
  return value.kind == Kind::Tuple && value.detail == kQuantizedDetail;
}

Fact quantizedTensor(Evaluator &evaluator, Facts parts);

/// Whether the value may be a quantised tensor, or have one anywhere inside.
bool holdsQuantized(Evaluator &evaluator, Fact fact);

/// Whether a quantised tensor may arrive at a parameter that is declared to take plain ones.
bool needsPlainTensors(Evaluator &evaluator, mlir::func::FuncOp definition, Facts arguments);

/// Runs an operator that knows only plain tensors: the library says what it gets in the place of
/// each quantised one, and what becomes of its result. No argument is a union.
Fact callOnPlainTensors(Evaluator &evaluator, llvm::StringRef schema, Facts arguments,
                        llvm::function_ref<Fact(Facts)> call);

} // namespace quench::evaluation
