// Decides which tensors get memory, and whose strides are free to choose.
//
// A fused operation is computed inside the kernel of its one consumer, at the consumer's place in
// the program. Every other new tensor, and every write, is the root of a kernel.
#pragma once

#include "dialects/nd/Nd.h"
#include "dialects/transforms/AliasGroups.h"

namespace quench::lowering {

class FusionPlan {
public:
  FusionPlan(mlir::ModuleOp module, bool fuse);

  /// Whether a kernel that needs this operation's elements computes them itself.
  bool isComputedAtUse(mlir::Operation *op) const { return computedAtUse.contains(op); }
  /// Whether the operation's result gets memory. A cheap one may do so and be computed at use too.
  bool isStored(mlir::Operation *op) const { return stored.contains(op); }

  /// Whether the program can tell the tensor's strides, which must then be PyTorch's.
  bool hasObservedStrides(mlir::Value tensor) const { return observed.contains(groups.of(tensor)); }
  /// The inputs whose strides decide those of the result.
  static mlir::ValueRange strideSources(mlir::Operation *op);

  const AliasGroups groups;

private:
  /// Where, and under which indexing, a kernel reads a tensor.
  struct Place {
    mlir::OpOperand *kernel; ///< The first operand of the root, or its own for a concatenation.
    const void *indexing;    ///< The view nearest to the tensor, or else the kernel.
    bool isOneToOne = true, repeats = false;
  };
  struct Uses {
    bool any = false, allFusable = true, agree = true;
    std::optional<Place> place;
  };

  void findObservedStrides(mlir::ModuleOp module);
  void findCheap(mlir::Operation *op);
  void plan(mlir::Block &block);
  void plan(mlir::Operation *op);
  Uses usesOf(mlir::Value tensor);
  bool isIgnored(mlir::OpOperand &use) const;
  bool canDefer(mlir::Operation *op, const Place &place);

  bool fuse;
  llvm::DenseSet<AliasGroups::Group> observed;
  llvm::DenseSet<mlir::Operation *> computedAtUse, stored, dead;
  llvm::DenseMap<mlir::Operation *, int> cheap; ///< Reads no memory; with its operation count.
  llvm::DenseMap<mlir::Operation *, Place> places;
  llvm::DenseMap<mlir::OpOperand *, int> kernelSizes;
  llvm::DenseSet<mlir::OpOperand *> withContraction;
  /// For each block, the first write to each group after the operation that is being planned.
  llvm::DenseMap<std::pair<mlir::Block *, AliasGroups::Group>, mlir::Operation *> nextWrite;
};

} // namespace quench::lowering
