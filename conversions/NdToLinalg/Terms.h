// Collects the scalar computation of one stage from the nd operations that are fused into it, and
// writes that as the body of a linalg.generic.
#pragma once

#include "conversions/NdToLinalg/Elements.h"
#include "dialects/kernel/Analysis/Stage.h"

namespace quench::lowering {

/// One step in computing an element.
struct Term {
  enum Kind {
    Load,    ///< `value` at `address`.
    Gather,  ///< `value` at `address` plus each operand times its stride.
    Scatter, ///< Writes its last operand where a Gather of the others would read, by `function`.
    Index,   ///< `address` itself.
    Number,  ///< The host's `value`.
    Map,     ///< `function` of the operands.
    Matmul,  ///< The element of the stage's matmul.
  };
  Kind kind;
  mlir::Type element;
  mlir::Value value;
  Linear address;
  nd::Function function = nd::Function::Cast;
  llvm::SmallVector<size_t, 3> operands;
  Polynomials strides;
};

nd::Function functionOf(nd::Reduction reduction);

/// Computes the last of `terms` at each point of its loops, for the element of `target` there.
struct LoopNest {
  Polynomials sizes;
  std::vector<Term> terms;
  mlir::Value target;
  Linear address;
  /// Earlier terms that an elementwise stage stores too, at other addresses of the target.
  std::vector<std::pair<size_t, Linear>> otherResults;
  std::optional<nd::Reduction> reduction;

  size_t add(Term term) {
    terms.push_back(std::move(term));
    return terms.size() - 1;
  }
  llvm::SmallVector<Linear *> addresses();
  /// For each term, its steps through memory. An index that is read or computed is taken to rise by
  /// one along every loop that it depends on.
  std::vector<Polynomials> walks() const;

  /// Fills the empty `body`. The builder stands in a launch, and gets the views that the body uses.
  kernel::Stage toStage(kernel::StageKind kind, mlir::Region &body, mlir::ImplicitLocOpBuilder &b,
                        const Symbols &symbols, Elements::Storage storage) const;
};

} // namespace quench::lowering
