// Rearranges the elements of constants at compile time.
#pragma once

#include "conversions/NdToLinalg/Strided.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinAttributeInterfaces.h"

namespace quench::lowering {

/// A new constant that starts as zeros.
class SavedElements {
public:
  explicit SavedElements(mlir::RankedTensorType type);

  /// Copies over a loop nest. The sizes and both places must be constant.
  void copy(llvm::ArrayRef<Polynomial> sizes, mlir::ElementsAttr source, const Linear &from,
            const Linear &to);
  mlir::ElementsAttr finish(llvm::StringRef name);

private:
  mlir::RankedTensorType type;
  int64_t elementBytes;
  mlir::AsmResourceBlob blob;
};

/// The constant that the tensor views, if its offset, sizes and strides are constant too.
mlir::ElementsAttr savedElementsOf(const Strided &tensor);

} // namespace quench::lowering
