// Which tensors of a method are sure to require a gradient. Activity finds those that may.
#pragma once

#include "conversions/TsToNd/Gradients/Activity.h"

namespace quench::gradients {

llvm::SmallVector<mlir::Operation *> markersIn(mlir::Operation *function,
                                               llvm::ArrayRef<llvm::StringRef> names);
/// The markers of this name that may have been passed on the way to `op`.
llvm::SmallVector<mlir::Operation *> markersBefore(llvm::StringRef name, mlir::Operation *op,
                                                   mlir::Value renewed = nullptr);

class Requirements {
public:
  Requirements(Sharing &sharing, const Sharing::Origins &parameters)
      : sharing(sharing), parameters(parameters) {}

  /// Whether the tensor is a parameter or has had its flag set, on every way to `at`.
  bool isFlagged(mlir::Value tensor, mlir::Operation *at);
  /// The same, or it is computed from such a tensor.
  bool isSure(mlir::Value tensor, mlir::Operation *at);

private:
  bool isComputedFromSure(mlir::Value tensor);

  Sharing &sharing;
  const Sharing::Origins &parameters;
  llvm::DenseSet<mlir::Value> failed, carried;
};

} // namespace quench::gradients
