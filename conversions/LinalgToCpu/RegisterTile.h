// Sums a matmul's products for a few rows and one panel, in vector registers.
//
// Each step loads one line of a packed panel and broadcasts one element of each row, so the left
// operand may have any strides: a convolution reads its windows in place. Only rows that must be
// rounded, or padded along K, are first copied to the stack.
#pragma once

#include "conversions/LinalgToCpu/RowCopies.h"

namespace quench::cpu {

constexpr int64_t kCacheLineBytes = 64;

/// A part of K, which is seen as *lines*: its last loop, for each point of the others.
struct Run {
  mlir::Value firstLine, endLine;
  mlir::Value firstStep, endStep;
};

class RegisterTile {
public:
  RegisterTile(VectorCode &code, const Cpu &cpu, const kernel::Parts &stage);

  /// A long sum is cut into runs, as a single running sum would lose the digits of its later terms.
  /// They depend on nothing but K, and so the results do not change with the threads or the cache.
  Run runAt(mlir::Value number);

  /// Offsets in the right operand.
  mlir::Value panelStart(const Values &batch, mlir::Value panel);
  mlir::Value runStart(const Run &run);
  mlir::Value stepsIn(const Run &run);

  /// Takes the offsets of some rows in the left operand, and gives those that `multiply` takes.
  Values prepare(mlir::ValueRange rows, const Run &run);

  /// With each step, the tile fetches the line at this offset of the right operand, and moves on.
  struct Fetch {
    mlir::Value offset, step;
  };
  /// Gives the sums, row by row. Past the last panel, it computes that again.
  Values multiply(const Values &batch, mlir::ValueRange rows, mlir::Value panel, int64_t panels,
                  const Run &run, std::optional<Fetch> fetch);

  Buffer left, right;
  std::optional<Buffer> scales;
  size_t batchLoops;
  Values sizesOfK;        ///< The last counts steps.
  int64_t width, vectors; ///< Of a panel, in columns and in vectors.
  int64_t maxRows, stepBytes;
  mlir::Value panelCount, runCount;
  mlir::Value stepLength; ///< In the right operand.
  std::optional<RowCopies> copies;

private:
  Values overLines(const Run &run, mlir::ValueRange carried,
                   llvm::function_ref<Values(const Values &, mlir::Value, mlir::ValueRange)> body);
  mlir::Value columnsAt(const Buffer &buffer, const Values &batch, mlir::Value panel, int64_t each);
  void fetchNextRows(mlir::ValueRange rows, mlir::Value along, int64_t steps);
  void prefetch(mlir::Value flat, mlir::Value offset, int level);
  void readAhead(const Buffer &buffer, mlir::ValueRange starts, mlir::Value along, int64_t bytes);

  VectorCode &code;
  mlir::ImplicitLocOpBuilder &b;
  MatmulStep step;
  int64_t packedWidth; ///< Panels that were packed for a wider CPU are read as several narrow ones.
  bool areRowsDense;
  int64_t stepsAtOnce = 1;
  mlir::Value termStride, leftStep; ///< In the left operand or its copy.
  mlir::Value linesPerRun, runsPerLine, stepsPerRun;
};

} // namespace quench::cpu
