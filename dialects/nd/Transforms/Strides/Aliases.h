// Goes from a tensor back to the one whose memory it may share.
#pragma once

#include "dialects/nd/IR/Nd.h"

namespace quench {

/// Whether the result may share the memory of the first operand.
inline bool isAlias(mlir::Operation *op) {
  return mlir::isa_and_present<nd::ViewOp, nd::CastOp, nd::ReshapeOp, nd::ContiguousOp,
                               nd::ReinterpretOp>(op);
}

inline mlir::Value baseOf(mlir::Value tensor) {
  while (isAlias(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

} // namespace quench
