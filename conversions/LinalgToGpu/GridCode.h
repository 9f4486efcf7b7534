// Builds the parts that all GPU kernels share. A grid has one dimension and a bounded number of
// blocks, which take the pieces of work in turn, so no size can exceed the driver's limits.
#pragma once

#include "conversions/KernelCode/IndexCode.h"

#include <memory>

namespace quench::grid {

using kernel::Buffer;
using kernel::Parts;
using kernel::Values;

constexpr int64_t kWarp = 32, kThreads = 256, kMostBlocks = 1 << 16;

class GridCode : public kernel::IndexCode {
public:
  using IndexCode::IndexCode;

  /// Within its block.
  mlir::Value thread();
  void barrier();
  /// Each block takes its pieces among so many, with all its threads.
  void forPieces(mlir::Value count, llvm::function_ref<void(mlir::Value)> body);
  /// Each thread takes its points among so many. Neighbouring threads get neighbouring points.
  void forPoints(mlir::Value count, llvm::function_ref<void(mlir::Value)> body);

  /// A loop that adds floats to what it carries. It starts them anew every `length` steps, and adds
  /// up these runs, as a single running sum would lose the digits of its later terms.
  Values sumInRuns(mlir::Value begin, mlir::Value end, mlir::Value step, int64_t length,
                   mlir::ValueRange zeros, Body body);

  /// The block's shared memory. Ask for it once, and for it and the scratch outside all loops.
  mlir::Value shared(int64_t bytes);
  /// A flat memref of these elements, over all of the shared memory.
  mlir::Value viewed(mlir::Value shared, mlir::Type element);
  /// The same over the memory that passes from one grid of a kernel to the next.
  mlir::Value scratch(mlir::Type element);

  /// The value of the lane whose number differs in this bit. The whole warp must ask.
  mlir::Value fromNeighbour(mlir::Value value, int64_t bit);

  int64_t sharedBytes = 0;
};

/// One function for the GPU. It is made twice over the kernel's operands: once on the host, to
/// count the pieces, and once to be emitted.
struct Schedule {
  virtual ~Schedule() = default;
  virtual std::string name() const = 0;
  virtual int64_t threads() const { return kThreads; }
  /// Zero where another of the kernel's schedules does the work.
  virtual mlir::Value pieces() = 0;
  virtual void emit() = 0;
};
using Schedules = std::vector<std::unique_ptr<Schedule>>;

Schedules scheduleElements(GridCode &code, const Parts &parts);
Schedules scheduleReduction(GridCode &code, const Parts &parts);
Schedules scheduleContraction(GridCode &code, const Parts &parts, bool tf32);

} // namespace quench::grid
