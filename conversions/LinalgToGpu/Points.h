// Evaluates a stage at a run of neighbouring points, so that a thread's loads and stores are
// vectors.
#pragma once

#include "conversions/LinalgToGpu/GridCode.h"

namespace quench::grid {

/// A value for each point of a run, or one for all.
using Lanes = Values;

class Points {
public:
  /// `order` lists the loops from the outermost, unless they are in order. Runs go along the last.
  /// Without `usesVectors`, each is one point.
  Points(GridCode &code, mlir::linalg::GenericOp op, bool usesVectors,
         llvm::ArrayRef<size_t> order = {});

  /// Whether the sizes, strides and addresses are as the vectors assume.
  mlir::Value suits() const;

  /// The number of runs in all loops but the `first` outermost.
  mlir::Value countFrom(size_t first) const;
  /// The indices of one of those runs, after these outer ones.
  Values indicesAt(mlir::ValueRange outer, mlir::Value run) const;

  /// Gives the lanes of each wanted value of the body. By default those are its results.
  llvm::SmallVector<Lanes> evaluate(const Values &indices, mlir::ValueRange wanted = {}) const;
  void store(llvm::ArrayRef<Lanes> results, const Values &indices) const;

  mutable mlir::linalg::GenericOp op;
  Values sizes;
  int64_t width = 1;
  /// For each input, the lanes that stand for it, if it is not to be loaded.
  llvm::SmallVector<Lanes> given;

private:
  enum Access { Same, Vector, Single };
  Access accessOf(const View &view, int64_t count) const;
  Values sizesFrom(size_t first) const;
  Values pointers(const View &view, const Values &indices) const;

  GridCode &code;
  llvm::SmallVector<size_t> order;
  size_t loop;
  /// Of the operands that span all loops. The others have no `flat`.
  llvm::SmallVector<View, 4> views;
};

/// Rewrites the gathers and scatters in a stage's body to use the GPU's pointers.
void lowerIndexedAccesses(GridCode &code, mlir::linalg::GenericOp op);

} // namespace quench::grid
