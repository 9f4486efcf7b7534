// Which tensors of a method are sure to require a gradient. Activity finds those that may.
#pragma once

#include "dialects/autograd/Analysis/Activity.h"

#include "mlir/IR/Dominance.h"

namespace quench::autograd {

/// Whether `earlier` may have been passed on the way to `op`.
bool mayLeadTo(mlir::Operation *earlier, mlir::Operation *op, mlir::Value renewed = nullptr);

class Requirements {
public:
  Requirements(mlir::func::FuncOp function, Sharing &sharing, const Sharing::Origins &parameters);

  /// Whether the tensor is a parameter or has had its flag set, on every way to `at`.
  bool isFlagged(mlir::Value tensor, mlir::Operation *at);
  /// The same, or it is computed from such a tensor, or has had one written into it.
  bool isSure(mlir::Value tensor, mlir::Operation *at);

private:
  bool isComputedFromSure(mlir::Value tensor);
  bool writesSure(mlir::Operation *write);

  Sharing &sharing;
  const Sharing::Origins &parameters;
  llvm::SmallVector<SetRequiresGradOp> setters;
  /// Those that are recorded, by the base of their target.
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Operation *>> writes;
  mlir::DominanceInfo dominance;
  llvm::DenseSet<mlir::Value> failed, carried;
  llvm::DenseSet<mlir::Operation *> failedWrites;
};

} // namespace quench::autograd
