// Allocates a tensor in the host program.
#pragma once

#include "dialects/nd/Analysis/Strided.h"
#include "dialects/rt/IR/Rt.h"

namespace quench::kernel {

/// `order` lists the dimensions from the outermost, and is row-major if empty.
inline Strided allocate(mlir::ImplicitLocOpBuilder &b, const Symbols &symbols, mlir::Type element,
                        const Polynomials &sizes, llvm::ArrayRef<unsigned> order = {}) {
  auto shape = llvm::map_to_vector(sizes, [](const Polynomial &size) {
    return size.constant().value_or(mlir::ShapedType::kDynamic);
  });
  Polynomials strides = denseStrides(sizes, order);
  llvm::SmallVector<mlir::Value> sizeValues = symbols.emit(b, sizes);
  llvm::SmallVector<mlir::Value> strideValues = symbols.emit(b, strides);
  return {
      b.create<rt::AllocateOp>(b.getType<nd::TensorType>(shape, element), sizeValues, strideValues),
      0, sizes, strides};
}

} // namespace quench::kernel
