// Emits the arithmetic of a gradient, most of it by evaluating
// lib/Operators/autograd/gradient_rules.py.
#pragma once

#include "conversions/TsToNd/Evaluator/Evaluator.h"
#include "dialects/autograd/IR/Autograd.h"

namespace quench::autograd {

/// The gradient that has reached a tensor. Its elements mean nothing on a path where none has.
struct Adjoint {
  mlir::Value value;
  mlir::Value present = nullptr; ///< An i1, or null for true.

  bool operator==(const Adjoint &) const = default;
};

/// A `model` is a tensor of the forward pass, which gives the sizes and the dtype.
class Rules {
public:
  /// Gives a tensor of the forward pass as its operation saw or made it.
  using Kept = llvm::function_ref<mlir::Value(mlir::Value)>;

  explicit Rules(evaluation::Evaluator &evaluator) : e(evaluator) {}

  /// What an operand gets of the result's gradient; null if the primitive has no rule.
  mlir::Value through(mlir::OpOperand &use, mlir::Value gradient, Kept kept);
  /// The gradients of the operation's first inputs, from those of its results.
  llvm::SmallVector<mlir::Value> throughCustom(CustomOp op, mlir::ValueRange gradients, Kept kept);
  /// The gradients of a scatter's earlier target, but for `clearScattered`, and of its values.
  std::pair<mlir::Value, mlir::Value> throughScatter(nd::ScatterOp op, mlir::Value gradient,
                                                     Kept kept);

  /// Whether the operation is a gather, or a view that may leave out much of its source.
  bool readsPart(mlir::Operation *op);
  /// The same view or reshape, of another tensor.
  mlir::Value repeated(mlir::Operation *step, mlir::Value source);
  /// `whole` after `write` has changed the part to which the views and reshapes lead. It costs only
  /// that part, unless `whole` is needed again.
  mlir::Value changed(mlir::Value whole, mlir::Value model, llvm::ArrayRef<mlir::Operation *> steps,
                      llvm::function_ref<void(mlir::Value)> write);
  /// Adds to the total what the operand of `read` gets, to which the steps lead from the model.
  Adjoint sumInPart(Adjoint total, mlir::Value model, llvm::ArrayRef<mlir::Operation *> steps,
                    mlir::Operation *read, Adjoint adjoint, Kept kept);
  /// Writes zeros where the scatter has written.
  void clearScattered(nd::ScatterOp op, mlir::Value gradient, Kept kept);

  mlir::Value filled(mlir::Value model, int64_t number);
  /// An i1, by the strides that LibTorch would give the tensor.
  mlir::Value isContiguous(mlir::Value tensor);
  /// A new tensor, which holds zeros if the gradient is not present.
  mlir::Value settled(Adjoint adjoint, mlir::Value model);
  Adjoint sum(Adjoint a, Adjoint b, mlir::Value model);
  /// The same tensor under the model's type.
  mlir::Value retyped(mlir::Value tensor, mlir::Value model);
  /// The operands for the dynamic sizes in the model's type.
  llvm::SmallVector<mlir::Value> dynamicSizes(mlir::Value model);
  mlir::Value presence(Adjoint adjoint);

  /// A table is a dictionary at run time, from a boxed tensor to its gradient.
  void deposit(mlir::Value table, mlir::Value key, Adjoint adjoint, mlir::Value model);
  Adjoint lookUp(mlir::Value table, mlir::Value key, mlir::Value model, bool removes);
  /// Adds to the first item of a boxed list, which may be None.
  void accumulate(mlir::Value cell, Adjoint adjoint, mlir::Value model);
  /// Raises if the gradient is present, unless the state says that a saved tensor is intact.
  void unpackSaved(mlir::Value state, Adjoint adjoint, bool frees);

private:
  using Fact = evaluation::Fact;

  /// A view in the terms of nd.py, with the sizes of its source.
  struct Walks {
    Polynomials whole, starts;
    llvm::SmallVector<std::tuple<int64_t, int64_t, Polynomial>> steps;
  };

  Polynomial integer(mlir::Value value, evaluation::Range range = {});
  Polynomials sizesOf(mlir::Value model);
  Fact integers(llvm::ArrayRef<Polynomial> numbers);
  Fact like(mlir::Value tensor, mlir::Value model);
  Fact truth(Adjoint adjoint);
  Fact boxed(mlir::Value box);
  evaluation::Form formOf(mlir::Value model);
  mlir::Value valueOf(Fact result, mlir::Value model);
  Walks walksOf(nd::ViewOp view);
  Fact listed(const Walks &walks);
  Fact indexList(mlir::ValueRange indices, mlir::Value model, Kept kept);
  mlir::Value throughView(nd::ViewOp view, mlir::Value gradient);

  evaluation::Evaluator &e;
  llvm::DenseMap<mlir::Value, Polynomial> symbols;
  llvm::DenseMap<mlir::Value, Polynomials> sizes;
};

} // namespace quench::autograd
