// Finds the tensors whose strides the program can tell, and which must therefore be PyTorch's.
#pragma once

#include "dialects/nd/Analysis/AliasGroups.h"
#include "dialects/nd/IR/Nd.h"

namespace quench {

class ObservedStrides {
public:
  ObservedStrides(mlir::ModuleOp module, const AliasGroups &groups);

  bool of(mlir::Value tensor) const { return observed.contains(groups.of(tensor)); }
  /// Whether nothing but the tensor's elements matters, and these never change.
  bool isPlainValue(mlir::Value tensor) const {
    return !of(tensor) && !groups.isWritten(tensor) && !groups.isReturned(tensor) &&
           !groups.isOutside(tensor);
  }
  /// Whether the first input may be this operation's result from an earlier round of a loop, and
  /// can be extended in place.
  bool growsInLoop(nd::ConcatOp op) const;

private:
  const AliasGroups &groups;
  llvm::DenseSet<AliasGroups::Group> observed;
};

} // namespace quench
