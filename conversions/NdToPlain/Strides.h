// Questions about the strides that LibTorch's tensors would have, such as when a reshape is a view.
#pragma once

#include "dialects/nd/Analysis/Strided.h"
#include "dialects/plain/IR/Builder.h"

namespace quench::plain {

mlir::Value allowsView(PlainBuilder &b, mlir::ValueRange sizes, mlir::ValueRange strides,
                       mlir::ValueRange newSizes);
/// Only if it does.
Values reshapedStrides(PlainBuilder &b, mlir::ValueRange sizes, mlir::ValueRange strides,
                       mlir::ValueRange newSizes);
mlir::Value isContiguous(PlainBuilder &b, mlir::ValueRange sizes, mlir::ValueRange strides);

/// Whether the function gives a number that follows from this stride, and from no tensor.
bool isReturned(nd::StrideOp op);

/// Whether a view's dimensions lie in the order of its source's.
bool keepsOrder(const Access &access, mlir::ValueRange sizes);

} // namespace quench::plain
