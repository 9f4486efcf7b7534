// Decides which tensors get memory, and whose strides are free to choose.
//
// A fused operation is computed inside the kernel of its one consumer, at the consumer's place in
// the program. Every other new tensor, and every write, is the root of a kernel.
#pragma once

#include "dialects/nd/Analysis/ObservedStrides.h"
#include "dialects/nd/IR/Nd.h"

#include <map>

namespace quench::lowering {

class FusionPlan {
public:
  FusionPlan(mlir::ModuleOp module, bool fuse);

  /// Whether a kernel that needs this operation's elements computes them itself.
  bool isComputedAtUse(mlir::Operation *op) const { return computedAtUse.contains(op); }
  /// Whether the operation's result gets memory. A cheap one may do so and be computed at use too.
  bool isStored(mlir::Operation *op) const { return stored.contains(op); }

  /// Whether the reduction is over a small window or a few terms, and is computed tap by tap like
  /// elementwise work.
  bool isUnrolled(mlir::Operation *op) const { return unrolled.contains(op); }
  /// Whether the concatenation stacks elementwise results, which one kernel computes together.
  bool isJoint(mlir::Operation *op) const { return joint.contains(op); }

  const AliasGroups groups;
  const ObservedStrides observed;

private:
  /// Where, and under which indexing, a kernel reads a tensor.
  struct Place {
    mlir::OpOperand *kernel; ///< The first operand of the root, or its own for a concatenation.
    const void *indexing;    ///< Equal for equal chains of views; at first, the kernel.
    bool isOneToOne = true, repeats = false;
    int64_t copies = 1; ///< Of its code, in an unrolled reduction.
  };
  struct Uses {
    bool any = false, allFusable = true, agree = true;
    std::optional<Place> place;
  };

  /// The indexing that a step with this description leads to.
  const void *indexingAfter(const void *indexing, std::vector<const void *> step);
  Place placeAt(mlir::OpOperand &use);
  void findCheap(mlir::Operation *op);
  void plan(mlir::Block &block);
  void plan(mlir::Operation *op);
  Uses usesOf(mlir::Value tensor);
  bool isIgnored(mlir::OpOperand &use) const;
  bool canDefer(mlir::Operation *op, const Place &place);

  bool fuse;
  std::map<std::vector<const void *>, char> indexings;
  llvm::DenseSet<mlir::Operation *> computedAtUse, stored, dead, unrolled, joint;
  llvm::DenseMap<mlir::Operation *, int> cheap; ///< Reads no memory; with its operation count.
  llvm::DenseMap<mlir::Operation *, Place> places;
  llvm::DenseMap<mlir::OpOperand *, int64_t> kernelSizes;
  llvm::DenseSet<mlir::OpOperand *> withContraction;
  /// For each block, the first write to each group after the operation that is being planned.
  llvm::DenseMap<std::pair<mlir::Block *, AliasGroups::Group>, mlir::Operation *> nextWrite;
};

} // namespace quench::lowering
