// Outlines kernels as functions of linalg operations on memrefs, and launches them.
#pragma once

#include "conversions/NdToLinalg/Strided.h"
#include "dialects/nd/Nd.h"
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

class Kernels {
public:
  Kernels(mlir::ModuleOp module, mlir::ImplicitLocOpBuilder &host, Symbols &symbols)
      : module(module), host(host), symbols(symbols) {}

  /// `order` lists the loops from the outermost.
  void elementwise(Kernel kernel, const Order &order);
  /// The target's place does not depend on the `reduced` loops.
  void reduction(Kernel kernel, nd::Reduction reduction, const Order &kept, const Order &reduced,
                 bool keepsInnermost);
  /// The last term is a Scatter, and the loops keep their order. Points that differ in one of the
  /// last `rowLoops` never write to the same place.
  void scatter(Kernel kernel, size_t rowLoops);
  /// The kernel's loops are those of the contraction's result.
  void contraction(Kernel kernel, Contraction operands);

private:
  class Builder;

  mlir::ModuleOp module;
  mlir::ImplicitLocOpBuilder &host;
  Symbols &symbols;
  llvm::StringMap<mlir::FlatSymbolRefAttr> byText; ///< Equal kernels share one function.
};

} // namespace quench::lowering
