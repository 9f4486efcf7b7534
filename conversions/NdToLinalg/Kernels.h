// Outlines kernels as functions of linalg operations on memrefs, and launches them.
#pragma once

#include "dialects/nd/Analysis/Strided.h"
#include "dialects/nd/IR/Nd.h"
#include "mlir/IR/BuiltinOps.h"

namespace quench::lowering {

/// One step in computing an element.
struct Term {
  enum Kind {
    Load,    ///< `value` at `place`.
    Gather,  ///< `value` at `place` plus each operand times its stride.
    Scatter, ///< Writes its last operand where a Gather of the others would read, by `function`.
    Index,   ///< `place` itself.
    Number,  ///< The host's `value`.
    Map,     ///< `function` of the operands.
    Product, ///< The element of the kernel's contraction.
  };
  Kind kind;
  mlir::Type element;
  mlir::Value value;
  Linear place;
  nd::Function function = nd::Function::Cast;
  llvm::SmallVector<size_t, 3> operands;
  Polynomials strides;
};

nd::Function functionOf(nd::Reduction reduction);

/// Computes the last of `terms` at each point of a loop nest, for the element of `target` there.
struct Kernel {
  Polynomials sizes;
  std::vector<Term> terms;
  mlir::Value target;
  Linear place;
  /// Earlier terms that an elementwise kernel stores too, at other places of the target.
  std::vector<std::pair<size_t, Linear>> otherResults;

  size_t add(Term term) {
    terms.push_back(std::move(term));
    return terms.size() - 1;
  }
  llvm::SmallVector<Linear *> functions();
  /// For each term, its steps through memory. An index that is read or computed is taken to rise by
  /// one along every loop that it depends on.
  std::vector<Polynomials> walks() const;
};

/// A product of bytes takes this many neighbours along the depth in one step.
constexpr int64_t kBytesPerStep = 4;

/// The operands of a contraction. Those of bytes show only the first byte of each step.
struct Contraction {
  Strided left; ///< Over the batch, the rows and the depth.
  size_t batch, rows;
  /// Over the batch, the panels, the depth and one panel's columns. For a CPU it is row-major.
  Strided panels;
};

/// A kernel, and what becomes of its points.
struct Stage {
  enum Kind {
    Elementwise,
    Reduction, ///< The target's place does not depend on the `reduced` loops.
    Product,   ///< The kernel's loops are those of the contraction's result.
  };
  Kind kind;
  Kernel kernel;
  Order order; ///< The loops that are not reduced, from the outermost.
  Order reduced;
  nd::Reduction reduction = nd::Reduction::Sum;
  bool keepsInnermost = false;
  Contraction operands{};

  // These serve a GPU; see StageFusion.h.
  mlir::Operation *anchor = nullptr; ///< Stands where the stage is to run.
  mlir::Operation *whole = nullptr;  ///< The stages of one such write parts that do not overlap.
  std::optional<Order> rows;
  int64_t sharedColumns = 0;
};

class Kernels {
public:
  /// Launches that are put off wait in `pending`, for the chance to be joined.
  Kernels(mlir::ModuleOp module, mlir::ImplicitLocOpBuilder &host, Symbols &symbols, bool putsOff)
      : module(module), host(host), symbols(symbols), putsOff(putsOff) {}

  void add(Stage stage);
  /// As one kernel, at the host's insertion point.
  void launch(llvm::ArrayRef<Stage> stages);
  /// The last term is a Scatter, and the loops keep their order. Points that differ in one of the
  /// last `rowLoops` never write to the same place.
  void scatter(Kernel kernel, size_t rowLoops);

  std::vector<Stage> pending;
  mlir::Operation *whole = nullptr; ///< For the stages that are added now.

private:
  class Builder;

  mlir::ModuleOp module;
  mlir::ImplicitLocOpBuilder &host;
  Symbols &symbols;
  bool putsOff;
  llvm::StringMap<mlir::FlatSymbolRefAttr> byText; ///< Equal kernels share one function.
};

} // namespace quench::lowering
