// Tells how far a launch can be put off.
#pragma once

#include "dialects/kernel/IR/Kernel.h"
#include "dialects/nd/Analysis/AliasGroups.h"

#include "mlir/IR/Dominance.h"

namespace quench::kernel {

/// How many of the first launches, which are in the order of one block, can all be put off until
/// the last of them. One may pass a check only if an error would leave its result unseen.
size_t countNeighbours(llvm::ArrayRef<LaunchOp> launches);

/// Adds the tensors whose elements the operation may write. Gives false if that is not known.
bool listWrites(mlir::Operation *op, llvm::SmallVectorImpl<mlir::Value> &tensors);

/// Tells whether two tensors may share memory.
class TensorAliases {
public:
  explicit TensorAliases(mlir::ModuleOp module) : groups(module) {}
  bool operator()(mlir::Value x, mlir::Value y) const;

private:
  AliasGroups groups;
  mlir::DominanceInfo dominance;
};

} // namespace quench::kernel
