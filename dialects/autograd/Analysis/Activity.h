// Finds the uses through which a gradient may flow back to some tensors, the leaves.
#pragma once

#include "dialects/autograd/Analysis/Sharing.h"

namespace quench::autograd {

/// Whether the value is a float, or a tensor of floats or complex numbers.
bool canHaveGradient(mlir::Value value);
/// Whether the result's elements depend on this operand's, for an operation with no regions.
bool isDifferentiable(mlir::OpOperand &use);
/// The flag, if that is a constant.
std::optional<bool> flagOf(SetRequiresGradOp setter);

class Activity {
public:
  /// Each of `born` is a leaf from its making. Others become one at their `requires_grad_`: those
  /// of `watched`, or with null all. The analysis goes as far as needed for `last`.
  Activity(Sharing &sharing, const Sharing::Origins &born, const Sharing::Origins *watched,
           mlir::Operation *last);

  /// Whether the value may, at some time, depend on a leaf or be one.
  bool isActive(mlir::Value value);
  /// The same at the time of this use.
  bool flows(mlir::OpOperand &use);
  /// Whether it may depend on a leaf from its making on.
  bool isComputed(mlir::Value value) const { return everComputed.contains(value); }

private:
  bool isActiveNow(mlir::Value value);
  bool note(mlir::OpOperand &use);
  void define(mlir::Value value, bool active);
  void visitUpToLast(mlir::Block &block);
  void visit(mlir::Block &block);
  void visit(mlir::Operation *op);
  void visitLoop(const Loop &loop);
  void visitSetter(SetRequiresGradOp op);
  void visitWrite(mlir::Operation *op);

  Sharing &sharing;
  const Sharing::Origins &born, *watched;
  /// At the operation that the analysis has reached. `written` is memory that took active elements.
  llvm::DenseSet<mlir::Value> computed, leaves, written;
  llvm::DenseSet<mlir::Value> everActive, everComputed, everLeaves;
  llvm::DenseSet<mlir::OpOperand *> flowing;
  llvm::DenseSet<int32_t> boxedDetails;
  mlir::Operation *last;
  mlir::Block *surelyRuns = nullptr; ///< Before `last`, and just once.
  bool tookBits = false;
};

} // namespace quench::autograd
