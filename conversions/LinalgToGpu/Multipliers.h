// The two ways in which a block multiplies slabs that lie in shared memory.
#pragma once

#include "conversions/LinalgToGpu/GridCode.h"

namespace quench::grid {

/// The widest load of one thread.
constexpr int64_t kChunkBits = 128;

/// A slab is `tile` lines by `depth`. Each thread has a few rows of the tile's sums, and in each
/// the same few columns.
class Multiplier {
public:
  virtual ~Multiplier() = default;

  /// Lines in shared memory are a chunk longer than they need be, which spreads them over its
  /// banks.
  int64_t pitch() const {
    return (isAlongDepth ? depth : tile) + kChunkBits / stored.getIntOrFloatBitWidth();
  }
  int64_t slabElements() const { return pitch() * (isAlongDepth ? tile : depth); }
  mlir::Value place(mlir::Value line, mlir::Value k) const {
    return code.add(code.multiply(isAlongDepth ? line : k, code.index(pitch())),
                    isAlongDepth ? k : line);
  }

  /// An operand's element as it is stored in shared memory.
  virtual mlir::Value prepare(mlir::Value element) const { return element; }
  /// Adds the product of the slabs that start at these elements.
  virtual void multiply(mlir::Value shared, mlir::Value left, mlir::Value right,
                        Values &sums) const = 0;

  virtual size_t sumsPerRow() const = 0;
  virtual mlir::Value rowOf(int64_t own) const = 0;
  virtual mlir::Value columnOf(int64_t own) const = 0;

  GridCode &code;
  const mlir::Type stored;
  const int64_t tile, depth;
  const bool isAlongDepth; ///< How a slab lies in shared memory.

protected:
  Multiplier(GridCode &code, mlir::Type stored, int64_t tile, int64_t depth, bool isAlongDepth)
      : code(code), stored(stored), tile(tile), depth(depth), isAlongDepth(isAlongDepth) {}
};

std::unique_ptr<Multiplier> plainCores(GridCode &code, mlir::Type element, int64_t tile);
/// Takes f16, bf16 or tf32.
std::unique_ptr<Multiplier> tensorCores(GridCode &code, mlir::Type element, int64_t tile);

} // namespace quench::grid
