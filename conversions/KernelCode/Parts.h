// The parts of a kernel.stage that the back ends read.
#pragma once

#include "dialects/kernel/IR/Kernel.h"

namespace quench::kernel {

struct Parts {
  explicit Parts(StageOp op)
      : op(op), kind(op.getKind()), main(op.getMain()),
        epilogue(kind == StageKind::Matmul ? op.getLast() : nullptr), neutral(op.getNeutral()),
        rowLoops(op.getRowLoops().value_or(0)) {}

  static llvm::SmallVector<Parts, 1> stagesOf(mlir::Block &body) {
    return llvm::to_vector_of<Parts, 1>(body.getOps<StageOp>());
  }
  /// Once loops have taken the stages' place.
  static void erase(mlir::Block &body) {
    for (StageOp stage : llvm::make_early_inc_range(body.getOps<StageOp>()))
      stage.erase();
  }

  mutable StageOp op;
  StageKind kind;
  mlir::linalg::GenericOp main;
  mlir::linalg::GenericOp epilogue; ///< Of a matmul. Its first input is the sums.
  mlir::Value neutral;
  size_t rowLoops;
};

inline mlir::Value yielded(mlir::linalg::GenericOp op) {
  return op.getBody()->getTerminator()->getOperand(0);
}

} // namespace quench::kernel
