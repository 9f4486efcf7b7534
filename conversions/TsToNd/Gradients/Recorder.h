// PyTorch's grad mode during evaluation, which it writes as autograd attributes on the nd code.
#pragma once

#include "dialects/ts/Ts.h"
#include "mlir/IR/Builders.h"

namespace quench::autograd {

/// Tags the operations that a builder makes.
struct Recorder : mlir::OpBuilder::Listener {
  /// From now on, the builder emits the code of a method that takes gradients.
  void attachTo(mlir::OpBuilder &builder) {
    isOn = true;
    builder.setListener(this);
  }
  void enter(ts::OperatorCallOp call);
  void notifyOperationInserted(mlir::Operation *op, mlir::OpBuilder::InsertPoint) override;

  bool isOn = false;     ///< The method is being evaluated as one that takes gradients.
  bool isWanted = false; ///< It is not, but has turned out to be one.
  bool records = true;   ///< PyTorch's grad mode.
  mlir::StringAttr operatorName;
  bool givesTensors = true; ///< Otherwise no gradient passes through the numbers that it loads.
  /// What the library says that an operator saves, by its name and whether it has a batch.
  llvm::DenseMap<std::pair<llvm::StringRef, int>, llvm::SmallVector<std::pair<int64_t, int64_t>>>
      savedTensors;
};

} // namespace quench::autograd
