// The ways in which a block multiplies slabs of the operands that lie in shared memory.
#pragma once

#include "conversions/LinalgToGpu/Matmul.h"

namespace quench::grid {

/// A slab is an operand's lines in a tile, by the tile's K. The tile's sums are in registers.
class Multiplier {
public:
  virtual ~Multiplier() = default;

  /// How a slab lies in shared memory. Vectors stay whole along that direction.
  virtual bool isAlongK(Side side) const = 0;
  virtual int64_t slabElements(Side side) const = 0;
  virtual mlir::Value offsetOf(Side side, mlir::Value line, mlir::Value k) const = 0;

  /// Each thread calls this between its writes to a slab and the barrier after them.
  virtual void publish() const {}
  /// Adds the product of the slabs at these pointers, or starts to.
  virtual void multiply(mlir::Value left, mlir::Value right, Values &sums) const = 0;
  /// How many products may still be under way when the next starts.
  virtual int64_t lag() const { return 0; }
  /// Waits for all products but so many.
  virtual void wait(int64_t /*left*/) const {}

  struct Position {
    mlir::Value row, column;
  };
  /// Where one of this thread's sums lies in the tile.
  virtual Position positionOf(int64_t sum) const = 0;
};

std::unique_ptr<Multiplier> plainCores(const Matmul &matmul, const Tile &tile);
/// Takes f16, bf16 or tf32, and for warp groups only the first two.
std::unique_ptr<Multiplier> tensorCores(const Matmul &matmul, const Tile &tile, mlir::Type factors);

} // namespace quench::grid
