// Rearranges the elements of constants at compile time.
#pragma once

#include "dialects/nd/Analysis/Strided.h"
#include "mlir/IR/BuiltinAttributeInterfaces.h"

namespace quench {

/// A new constant that starts as zeros.
class ConstantElements {
public:
  explicit ConstantElements(mlir::RankedTensorType type) : type(type) {}

  /// Copies over a loop nest. The sizes and both places must be constant.
  void copy(llvm::ArrayRef<Polynomial> sizes, mlir::ElementsAttr source, const Linear &from,
            const Linear &to);
  mlir::ElementsAttr finish(llvm::StringRef name);

  struct Loop {
    int64_t size, fromStep, toStep;
  };

private:
  struct Copy {
    llvm::SmallVector<Loop> loops;
    int64_t from, to;
  };

  mlir::RankedTensorType type;
  std::vector<Copy> copies;
  llvm::SmallVector<mlir::Attribute> sources; ///< One for each copy.
};

/// The constant that the tensor views, if its offset, sizes and strides are constant too.
mlir::ElementsAttr constantElementsOf(const Strided &tensor);

} // namespace quench
