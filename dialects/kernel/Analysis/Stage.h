// Reads a kernel.stage as polynomials, which passes can compare and rearrange, and writes it back.
#pragma once

#include "dialects/kernel/IR/Kernel.h"
#include "dialects/nd/Analysis/Strided.h"

namespace quench::kernel {

/// Which of a tensor's elements each point of a loop nest takes: a view under an indexing map.
struct Operand {
  mlir::Value tensor;
  Linear address;

  bool isIota() const { return tensor.getDefiningOp<IotaOp>(); }
};

struct Stage {
  StageKind kind;
  /// Of the parallel loops, and then of those that reduce. A matmul has only those of its result.
  Polynomials sizes;
  size_t reducedLoops = 0;
  llvm::SmallVector<Operand, 1> inputs, outputs;
  /// Takes a matmul's sum, then an element of each input and output. Writing the stage empties it.
  mlir::Region *body = nullptr;
  mlir::TypedAttr neutral;

  /// A matmul's factors. The left is over the batch, M and K. The right is over the batch, K and N;
  /// or once it is packed over the batch, the panels, K and a panel's columns. Packed bytes have
  /// one more dimension on each side, which is within a step.
  Strided left, right;
  size_t batchLoops = 0;
  /// Encoded panels count K's last loop in steps, and end with the integers of one. Their scales
  /// count it in groups.
  std::optional<Encoding> encoding;
  Strided scales;

  // See the attributes of kernel.stage.
  std::optional<size_t> rowLoops;
  int64_t rowColumns = 0, injectiveLoops = 0, panelWidth = 0;
  bool keepsInnermost = false;
  mlir::Attribute partOf;

  size_t parallelLoops() const { return sizes.size() - reducedLoops; }
  bool isOfBytes() const { return nd::typeOf(left.handle).getElementType().isInteger(); }
  bool isEncoded() const {
    return encoding && nd::typeOf(right.handle).getElementType().isInteger();
  }
  llvm::SmallVector<Linear *> addresses();
  /// The new loop i is the old `order[i]`.
  void reorder(const Order &order);
  /// Has these loops go first, as its rows.
  void putRowsFirst(const Order &rows);
  /// Has the loops from `kept` on reduce. Those and the others each take their order from `order`.
  void orderReduction(size_t kept, Order order);

  /// Sums and products within the stage's launch are looked through. Any other value is a symbol.
  static Stage read(StageOp op, Symbols &symbols);
  /// Builds the stage and its views at the builder's place in a launch.
  StageOp write(mlir::ImplicitLocOpBuilder &b, const Symbols &symbols) const;
  /// The same in place of another, whose views are erased too.
  StageOp replace(StageOp old, const Symbols &symbols) const;
  /// The same in a new launch of its own.
  LaunchOp launch(mlir::ImplicitLocOpBuilder &host, const Symbols &symbols) const;
};

/// Gives a region that is in no operation yet its block, and a builder for that.
mlir::ImplicitLocOpBuilder startBody(mlir::Region &body, mlir::Location location);

/// Leaves the builder after the launch, which is empty.
LaunchOp createLaunch(mlir::ImplicitLocOpBuilder &host);

mlir::Value createView(mlir::ImplicitLocOpBuilder &b, const Symbols &symbols, const Strided &view);
/// All of a tensor from this offset on, for a body's loads and stores at computed indices.
mlir::Value createFlatView(mlir::ImplicitLocOpBuilder &b, const Symbols &symbols,
                           mlir::Value tensor, const Polynomial &offset);
Strided readView(mlir::Value view, Symbols &symbols);

/// Calls back with each view that the stage's body indexes by itself, and whether it writes that.
void forIndexedViews(mlir::Region &body, llvm::function_ref<void(ViewOp, bool)> use);

/// Erases the views and the arithmetic that nothing in the block uses.
void eraseUnused(mlir::Block &block);

/// What a dynamic size counts as when loops or dimensions are put in order.
constexpr int64_t kGuessedSize = 8;
/// The loops from the longest step to the shortest. A stride that nd.stride reads is taken to be
/// row-major, unless there are guesses for the symbols.
Order orderOf(llvm::ArrayRef<Polynomial> steps, const Symbols &symbols);
Order orderOf(llvm::ArrayRef<Polynomial> steps,
              llvm::function_ref<int64_t(Polynomial::Symbol)> guess);
/// The guess for a row-major stride that has so many dimensions after it.
int64_t guessStride(int64_t laterDimensions);

} // namespace quench::kernel
