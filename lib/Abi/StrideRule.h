// The ways in which LibTorch derives the strides of a new tensor from those of others, its models.
#pragma once

namespace quench::runtime {

enum class StrideRule {
  /// The dimensions lie in the order of the models', which all have the result's sizes.
  Elementwise,
  /// The same beside an operand of rank 0, which keeps LibTorch from tidying strides at sizes of 1.
  ElementwiseWithNumber,
  /// As `clone`: the model's own strides if they leave no gaps, and otherwise their order.
  Preserve,
  /// As `contiguous`: the model's own strides if it is row-major, and otherwise row-major ones.
  Contiguous,
  /// As `to`: the model's own strides if they suggest this format, and otherwise the format's.
  ToRowMajor,
  ToChannelsLast,
  /// Channels last if the strides of any model, or of all, suggest it. Otherwise row-major.
  AnyChannelsLast,
  AllChannelsLast,
  /// The format that the model has with no gaps, row-major first, or else the one that it suggests.
  DenseFormat,
  /// The first model's order if the last stride of each model is 1, and otherwise row-major.
  OrderIfRowsAreDense,
};

} // namespace quench::runtime
