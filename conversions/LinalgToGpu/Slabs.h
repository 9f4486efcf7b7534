// Copies one operand's slabs to shared memory, by cp.async wherever that can.
#pragma once

#include "conversions/LinalgToGpu/Multipliers.h"

namespace quench::grid {

struct Slabs {
  const Product &product;
  const Multiplier &multiplier;
  const Tile &tile;
  Side side;
  Values batch;
  mlir::Value firstLine;
  mlir::Value inVectors; ///< Or else element by element.

  /// Takes the slab from `first` on. What lies at `end` or deeper becomes zero.
  void copy(mlir::Value first, mlir::Value end, mlir::Value target) const;

private:
  void copyUnits(int64_t unit, mlir::Value first, mlir::Value end, mlir::Value target) const;
};

} // namespace quench::grid
