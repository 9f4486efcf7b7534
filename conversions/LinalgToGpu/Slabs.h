// Brings one operand's slabs to shared memory, by cp.async or through registers.
#pragma once

#include "conversions/LinalgToGpu/Multipliers.h"

namespace quench::grid {

struct Slabs {
  const Matmul &matmul;
  const Multiplier &multiplier;
  const Tile &tile;
  Side side;
  Values batch;
  mlir::Value firstLine;
  mlir::Value inVectors; ///< Or else element by element.

  /// Takes the slab from `first` on. What lies at `end` or deeper becomes zero.
  void copy(mlir::Value first, mlir::Value end, mlir::Value target) const;
  /// The same in two steps, between which this thread holds its elements. Vectors must be whole.
  Values fetch(mlir::Value first, mlir::Value end) const;
  void stash(mlir::ValueRange fetched, mlir::Value target) const;

private:
  /// The first element of a vector, or a single one, within the slab.
  struct Unit {
    mlir::Value line, k;
  };
  /// How many elements are to be read, and where.
  struct Source {
    mlir::Value count, pointer;
  };

  const Operand &operand() const { return matmul.operands[side]; }
  bool transposes() const { return operand().isAlongK != multiplier.isAlongK(side); }
  llvm::SmallVector<Unit> unitsOf(int64_t width) const;
  Source sourceOf(Unit unit, int64_t width, mlir::Value first, mlir::Value end) const;
  mlir::Value targetOf(Unit unit, mlir::Value slab) const;

  void copyUnits(int64_t width, mlir::Value first, mlir::Value end, mlir::Value target) const;
  Values fetchUnits(int64_t width, mlir::Value first, mlir::Value end) const;
  void stashUnits(int64_t width, mlir::ValueRange fetched, mlir::Value target) const;
};

} // namespace quench::grid
