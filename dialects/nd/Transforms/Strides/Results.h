// Finds the tensors that a method makes and then only hands to its caller, for which a copy with
// other strides can stand in.
#pragma once

#include "dialects/nd/Analysis/AliasGroups.h"
#include "mlir/IR/Builders.h"

namespace quench {

struct ReturnedTensor {
  mlir::Value root;
  /// Where the root or its views leave, in order and in one block. No write to it follows.
  llvm::SmallVector<mlir::OpOperand *> uses;

  /// Has those uses take the same views of another tensor.
  void replaceRoot(mlir::OpBuilder &b, mlir::Value other) const;
};

std::vector<ReturnedTensor> findReturnedTensors(mlir::ModuleOp module, const AliasGroups &groups);

} // namespace quench
