// Builds the parts that all GPU kernels share: threads, and access to the GPU's memories.
#pragma once

#include "conversions/KernelCode/IndexCode.h"
#include "conversions/KernelCode/Parts.h"

namespace quench::grid {

using kernel::Parts;
using kernel::StageKind;
using kernel::Values;

constexpr int64_t kWarp = 32, kThreads = 256;
/// The widest load of one thread.
constexpr int64_t kVectorBytes = 16;
constexpr unsigned kGlobalMemory = 1, kSharedMemory = 3;

/// Its `flat` is a pointer on the GPU, and the kernel's argument on the host.
struct View : kernel::Buffer {
  mlir::Type element;
};

inline int64_t bytesOf(mlir::Type element) { return element.getIntOrFloatBitWidth() / 8; }

/// The same code works out a grid's geometry on the host and on the GPU. Only the GPU's may use
/// threads and memory.
class GridCode : public kernel::IndexCode {
public:
  /// A narrow function's indices have 32 bits.
  GridCode(mlir::ImplicitLocOpBuilder &builder, bool isNarrow)
      : IndexCode(builder), isNarrow(isNarrow), entry(builder.getBlock()) {}

  mlir::Value truth(bool value);
  mlir::Value either(mlir::Value x, mlir::Value y);
  mlir::Value isLess(mlir::Value x, int64_t limit) { return isLess(x, index(limit)); }
  using IndexCode::isLess;
  /// The number in so many bits of `x`, from bit `first` on.
  mlir::Value bits(mlir::Value x, int64_t first, int64_t count);
  /// The least power of two that is no less than `x`, but at most `limit`.
  mlir::Value powerOfTwoFor(mlir::Value x, int64_t limit);
  /// Whether each number is a multiple of this power of two.
  mlir::Value areMultiples(mlir::ValueRange numbers, int64_t factor);

  View viewOf(mlir::Value memref);
  /// The low bits of the view's base address, counted in its elements.
  mlir::Value startOf(const View &view);

  /// Within its block.
  mlir::Value thread();
  void barrier();
  /// The value of the lane whose number differs in this bit. The whole warp must ask.
  mlir::Value fromNeighbour(mlir::Value value, int64_t bit);

  mlir::Value pointer(mlir::Value base, mlir::Type element, mlir::Value offset);
  mlir::Value pointer(const View &view, mlir::Value offset) {
    return pointer(view.flat, view.element, offset);
  }
  /// Several elements must be aligned as a whole, up to kVectorBytes.
  Values load(mlir::Value pointer, mlir::Type element, int64_t count = 1, bool isVolatile = false);
  void store(mlir::ValueRange elements, mlir::Value pointer);

  /// The start of the block's shared memory, which then has at least so many bytes.
  mlir::Value shared(int64_t bytes);
  /// The memory through which blocks pass results, and which they must load as volatile.
  mlir::Value scratch();
  /// Each of `count` blocks calls this with the same counter, after it has written to the scratch
  /// memory. The last one gets true, and sees all those writes. Overwrites shared memory.
  mlir::Value arrivesLast(mlir::Value counter, mlir::Value count);

  /// A loop that adds floats to what it carries. It starts them anew every `length` steps, and adds
  /// up these runs, as a single running sum would lose the digits of its later terms.
  Values sumInRuns(mlir::Value begin, mlir::Value end, mlir::Value step, int64_t length,
                   mlir::ValueRange zeros, Body body);

  const bool isNarrow;
  int64_t sharedBytes = 0;

private:
  mlir::Block *entry;
};

} // namespace quench::grid
