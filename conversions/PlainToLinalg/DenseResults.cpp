#include "conversions/PlainToLinalg/DenseResults.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace quench::plain {

static bool mayBeSlice(Value tensor) {
  while (Operation *op = tensor.getDefiningOp()) {
    if (auto inPlace = dyn_cast<DestinationStyleOpInterface>(op))
      tensor = inPlace.getTiedOpOperand(cast<OpResult>(tensor))->get();
    else if (isa<tensor::CastOp, tensor::ExpandShapeOp, tensor::CollapseShapeOp,
                 UnrealizedConversionCastOp>(op))
      tensor = op->getOperand(0);
    else
      return isa<tensor::ExtractSliceOp, RegionBranchOpInterface>(op);
  }
  return false;
}

void copySlicedResults(func::FuncOp function) {
  Operation *end = function.front().getTerminator();
  ImplicitLocOpBuilder b(end->getLoc(), end);
  for (OpOperand &use : end->getOpOperands()) {
    auto type = dyn_cast<RankedTensorType>(use.get().getType());
    if (!type || type.getRank() < 2 || type.hasStaticShape() || !mayBeSlice(use.get()))
      continue;
    Value fresh = b.create<tensor::EmptyOp>(tensor::getMixedSizes(b, b.getLoc(), use.get()),
                                            type.getElementType());
    use.set(b.create<linalg::CopyOp>(use.get(), fresh).getResult(0));
  }
}

} // namespace quench::plain
