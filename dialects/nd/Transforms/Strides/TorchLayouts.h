// Follows the strides that LibTorch would give tensors, whatever strides they really get.
//
// What is known at compile time costs no code. The rest is asked of the runtime, whose *layouts*
// are handles with sizes and strides but no elements.
#pragma once

#include "dialects/nd/Analysis/Strided.h"
#include "dialects/nd/IR/StrideRules.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace quench {

/// Gives a dimension of size 1 that the view adds the stride that `unsqueeze` gives it, on which
/// LibTorch's choice of a memory format depends.
void setAddedStrides(nd::ViewOp view, llvm::ArrayRef<Polynomial> sizes, Polynomials &strides);

class TorchLayouts {
public:
  struct Layout {
    Polynomials sizes, strides;
    mlir::Value box;            ///< The runtime's layout, in place of `strides`.
    bool isOrdered = false;     ///< No stride but 0 is less than a later one.
    bool isRowMajor = false;    ///< Whatever the strides at sizes of 1 are.
    bool isDense = false;       ///< Made by a rule, and so with no gaps.
    bool isElementwise = false; ///< Made by an elementwise rule, which would give it again.
  };

  /// Code is emitted wherever the builder stands.
  explicit TorchLayouts(mlir::ImplicitLocOpBuilder &b) : b(b) {}

  /// Whether the tensor's layout follows from those of `sourcesOf` it, and not from control flow.
  static bool isDerived(mlir::Value tensor);
  static mlir::ValueRange sourcesOf(mlir::Value tensor);
  /// What the two sides of a branch give for this result.
  static std::array<mlir::Value, 2> choicesOf(mlir::Value result);

  /// Does nothing unless the layouts that it takes are known.
  void derive(mlir::Value tensor);
  /// The same for a result of a branch.
  void join(mlir::Value result);
  /// Replaces the branches that `join` needs further results of. It comes last.
  void passThroughBranches();
  /// For a tensor that really has LibTorch's strides.
  void read(mlir::Value tensor);
  /// Null if it is not known. Valid until the next is added.
  const Layout *find(mlir::Value tensor) const;

  /// Emits the error that `view` gives where its source's strides allow no view.
  void checkView(nd::ReshapeOp view);
  /// Whether the reshape is a view whatever the strides are.
  bool onlySplits(nd::ReshapeOp reshape);

  /// The runtime's layout, as a tensor of this type.
  mlir::Value handleOf(const Layout &layout, mlir::Type type);
  /// Calls a service of the runtime with these boxes, and then the integers.
  mlir::Value call(llvm::StringRef service, llvm::SmallVector<mlir::Value> boxes,
                   llvm::ArrayRef<Polynomial> integers, bool pure = true);
  Polynomials stridesOf(const Layout &layout);

private:
  static Layout rowMajor(const Polynomials &sizes);
  Polynomials readSizes(mlir::Value tensor);
  mlir::Value boxOf(const Layout &layout);
  Layout viewed(nd::ViewOp view, const Layout &source, const Polynomials &sizes);
  Layout reshaped(const Layout &source, const Polynomials &sizes, bool mustView);
  Layout mapped(nd::MapOp map, const Polynomials &sizes);
  Layout elementwise(nd::MapOp map, llvm::SmallVector<const Layout *> models,
                     const Polynomials &sizes);
  Layout byRule(nd::StrideRule rule, llvm::ArrayRef<const Layout *> models,
                const Polynomials &sizes);

  mlir::ImplicitLocOpBuilder &b;
  Symbols symbols;
  llvm::DenseMap<mlir::Value, Layout> layouts;
  /// A placeholder for a branch's layout, and the layouts of its two sides.
  struct Choice {
    mlir::scf::YieldOp thenYield;
    mlir::Value placeholder, first, second;
  };
  std::vector<Choice> choices;
};

} // namespace quench
