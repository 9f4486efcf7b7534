// A view as a walk over its source, and the simple operations that read or write it.
#pragma once

#include "dialects/nd/Analysis/Strided.h"
#include "dialects/plain/IR/Builder.h"

namespace quench::plain {

class Walk {
public:
  /// The tensor itself.
  Walk(PlainBuilder &builder, Symbols &symbols, mlir::Value tensor);
  /// Follows views down to the first tensor that is none, or through one at the most.
  static Walk of(PlainBuilder &builder, Symbols &symbols, mlir::Value tensor, bool onlyOne = false);

  /// Whether any index of the source changes along this dimension of the view.
  bool dependsOn(unsigned dimension) const;
  /// Whether it is plain to see that no element is shown twice.
  bool isInjective() const;
  /// Whether it shows all elements in their order.
  bool isReshape() const;

  /// One nd.view.
  mlir::Value view(mlir::Type type) const;
  /// The same elements, by slices, takes and reshapes, and a view that only reorders and repeats.
  mlir::Value read() const;
  /// The source, with these values in place of the elements that the walk shows.
  mlir::Value write(mlir::Value values) const;

  mlir::Value source;
  Access access;
  Values sizes;

private:
  /// How the walk goes along one dimension of the source.
  struct Axis {
    Order dimensions;       ///< Of the view, from the outermost.
    int64_t step = 1;       ///< Of the innermost. 0 unless they all make one evenly spaced run.
    mlir::Value isRepeated; ///< If the step is 0 or 1: whether it is 0.
    bool isWhole = false;
  };
  Axis axis(unsigned along) const;
  bool isUnit(unsigned dimension) const;
  bool walksDiagonal() const;
  Values sizesAt(llvm::ArrayRef<unsigned> dimensions) const;
  /// The values of an index at each point of these dimensions.
  mlir::Value indices(const Linear &index, llvm::ArrayRef<unsigned> dimensions) const;
  /// The same walk over the source as a vector.
  Walk flattened() const;

  PlainBuilder &b;
  Symbols &symbols;
};

} // namespace quench::plain
