// Which of LibTorch's rules gives the result of an nd.map its strides.
#pragma once

#include "dialects/nd/IR/Nd.h"
#include "lib/Abi/StrideRule.h"
#include "llvm/ADT/StringSwitch.h"

namespace quench::nd {

using runtime::StrideRule;

/// On a `like` or an nd.contiguous that does not follow its usual rule: the name of its own.
constexpr llvm::StringLiteral kRuleAttribute = "nd.rule", kPreserve = "preserve";

/// On a `like` that gives the values for a write to its first input, which the others must not
/// partly overlap.
constexpr llvm::StringLiteral kApartAttribute = "nd.apart";

inline std::optional<StrideRule> ruleNamed(llvm::StringRef name) {
  return llvm::StringSwitch<std::optional<StrideRule>>(name)
      .Case("with_number", StrideRule::ElementwiseWithNumber)
      .Case(kPreserve, StrideRule::Preserve)
      .Case("to_row_major", StrideRule::ToRowMajor)
      .Case("to_channels_last", StrideRule::ToChannelsLast)
      .Case("any_channels_last", StrideRule::AnyChannelsLast)
      .Case("all_channels_last", StrideRule::AllChannelsLast)
      .Case("dense_format", StrideRule::DenseFormat)
      .Case("order_if_rows_are_dense", StrideRule::OrderIfRowsAreDense)
      .Default(std::nullopt);
}

inline StrideRule ruleOf(mlir::Operation *op) {
  if (auto name = op->getAttrOfType<mlir::StringAttr>(kRuleAttribute))
    return ruleNamed(name).value_or(StrideRule::Elementwise);
  auto map = mlir::dyn_cast<MapOp>(op);
  if (!map)
    return StrideRule::Contiguous;
  return map.getFunction() == Function::Cast ? StrideRule::Preserve : StrideRule::Elementwise;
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
