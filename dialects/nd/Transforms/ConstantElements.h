// Rearranges the elements of constants at compile time.
#pragma once

#include "dialects/nd/Analysis/Strided.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinAttributeInterfaces.h"

namespace quench {

/// A new constant that starts as zeros.
class ConstantElements {
public:
  explicit ConstantElements(mlir::RankedTensorType type);

  /// Copies over a loop nest. The sizes and both places must be constant.
  void copy(llvm::ArrayRef<Polynomial> sizes, mlir::ElementsAttr source, const Linear &from,
            const Linear &to);
  template <typename Element>
  Element *data() {
    return reinterpret_cast<Element *>(blob.getMutableData().data());
  }
  mlir::ElementsAttr finish(llvm::StringRef name);

private:
  mlir::RankedTensorType type;
  int64_t elementBytes;
  mlir::AsmResourceBlob blob;
};

/// The constant that the tensor views, if its offset, sizes and strides are constant too.
mlir::ElementsAttr constantElementsOf(const Strided &tensor);

} // namespace quench
