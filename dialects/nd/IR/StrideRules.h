// Which of LibTorch's rules gives the result of an nd.map its strides.
#pragma once

#include "dialects/nd/IR/Nd.h"

namespace quench::nd {

/// On a `like` that gives the values for a write to its first input, which the others must not
/// partly overlap.
constexpr llvm::StringLiteral kApartAttribute = "nd.apart";

/// Of an nd.map or an nd.contiguous: the rule that it names, or else its usual one.
inline StrideRule ruleOf(mlir::Operation *op) {
  auto map = mlir::dyn_cast<MapOp>(op);
  if (!map)
    return mlir::cast<ContiguousOp>(op).getRule().value_or(StrideRule::Contiguous);
  return map.getRule().value_or(map.getFunction() == Function::Cast ? StrideRule::Preserve
                                                                    : StrideRule::Elementwise);
}

/// The inputs whose strides decide those of a new tensor. With none, it is row-major.
inline mlir::ValueRange modelsOf(mlir::Operation *op) {
  auto map = mlir::dyn_cast_if_present<MapOp>(op);
  int64_t rank = map ? map.getType().getRank() : 0;
  if (rank < 2 || map.getDense() ||
      (ruleOf(map) >= StrideRule::AnyChannelsLast && (rank < 3 || rank > 5)))
    return {};
  return map.getFunction() == Function::Like ? map.getInputs().drop_back() : map.getInputs();
}

} // namespace quench::nd
