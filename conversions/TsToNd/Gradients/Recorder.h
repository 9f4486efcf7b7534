// What the evaluator leaves in a method that takes gradients, for `differentiate` to act on.
//
// Markers are ts.call operations amid the nd code. None outlives ts-to-nd.
#pragma once

#include "dialects/ts/Ts.h"
#include "mlir/IR/Builders.h"

namespace quench::autograd {

/// `requires_grad_(tensor, flag)`, `retain_grad(tensor)` and `tensor.requires_grad`.
constexpr llvm::StringLiteral kWatch = "watch", kRetain = "retain", kRequires = "requires";
/// Takes outputs, as many seeds, and inputs. Gives each input's gradient, and whether it has one.
constexpr llvm::StringLiteral kTake = "take";
/// Takes outputs and seeds, and adds to what the other gives: `tensor.grad`, in a box.
constexpr llvm::StringLiteral kBackward = "backward", kStored = "stored";
/// Takes results, and the tensors that they come from. Gives the same results, whose
/// derivative is then the one that kRule names.
constexpr llvm::StringLiteral kDeclared = "declared", kRule = "gradient.rule";
/// Takes an operator's result, an operand, and maybe the tensor that LibTorch saves if that operand
/// requires a gradient.
constexpr llvm::StringLiteral kSaves = "saves";
/// On a take or a backward that does not retain the graph.
constexpr llvm::StringLiteral kFrees = "gradient.frees";

/// The user's operator that an operation is part of.
constexpr llvm::StringLiteral kOperator = "gradient.operator";
constexpr llvm::StringLiteral kContiguous = "aten::contiguous";
/// No gradient passes through this operation.
constexpr llvm::StringLiteral kDetached = "gradient.detached";
/// On the view that `detach` or `.data` gives, in any method.
constexpr llvm::StringLiteral kDetach = "gradient.detach";
/// On a view that is sealed, as lib/Abi/Autograd.h defines it.
constexpr llvm::StringLiteral kSealed = "gradient.sealed";
/// On the rt.unbox that alone reaches an argument, and on the view that is a saved parameter.
constexpr llvm::StringLiteral kArgument = "gradient.argument", kParameter = "gradient.parameter";
/// On a view, for each dimension of the source: one of the result with the same size, or -1.
constexpr llvm::StringLiteral kSameSizes = "gradient.same_sizes";

inline bool isMarker(mlir::Operation *op, llvm::StringRef name) {
  auto call = mlir::dyn_cast_if_present<ts::OperatorCallOp>(op);
  return call && call.getCallee() == name;
}

inline bool isDetached(mlir::Operation *op) { return op->hasAttr(kDetached); }

/// The name in kOperator, without its overload.
inline llvm::StringRef operatorOf(mlir::Operation *op) {
  auto name = op->getAttrOfType<mlir::StringAttr>(kOperator);
  return name ? name.getValue().split('.').first : "";
}

/// Tags the operations that a builder makes.
struct Recorder : mlir::OpBuilder::Listener {
  void enter(ts::OperatorCallOp call);
  void notifyOperationInserted(mlir::Operation *op, mlir::OpBuilder::InsertPoint) override;

  bool isOn = false;     ///< The method is being evaluated as one that takes gradients.
  bool isWanted = false; ///< It is not, but has turned out to be one.
  bool records = true;   ///< PyTorch's grad mode.
  mlir::StringAttr operatorName;
  bool givesTensors = true;
  /// The library's `saved_tensors`, by its arguments.
  llvm::DenseMap<std::pair<llvm::StringRef, int>, llvm::SmallVector<std::pair<int64_t, int64_t>>>
      savedTensors;
};

} // namespace quench::autograd
