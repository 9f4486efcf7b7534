// Gives each row of a stage a team of threads, which join their sums by warp shuffles and then
// through shared memory.
#pragma once

#include "conversions/LinalgToGpu/Points.h"

namespace quench::grid {

/// Whether neighbours in memory belong to one of the reduction's results.
bool isAlongRows(const Parts &reduction);

/// Neighbouring threads read neighbouring elements: of one row along rows, and else of several.
class Teams {
public:
  /// Each row has so many runs of points.
  Teams(GridCode &code, mlir::Value rows, mlir::Value runs, bool isAlongRows);

  /// This thread's place in its team, and its row in a group of `perBlock`.
  mlir::Value member() const;
  mlir::Value rowIn(mlir::Value group) const;

  /// This thread's share of a result: the runs from `first` on, at this step.
  mlir::Value sumOf(const Parts &reduction, const Points &terms, const Values &kept,
                    mlir::Value first, mlir::Value end, mlir::Value step) const;
  mlir::Value combine(const Parts &reduction, mlir::Value sum, mlir::Value next) const;
  /// Each member gets its team's sum. The whole block must ask.
  mlir::Value join(const Parts &reduction, mlir::Value sum) const;

  mlir::Value size, perBlock, groups;

private:
  GridCode &code;
  bool isAlongRows;
};

} // namespace quench::grid
