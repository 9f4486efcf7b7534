// A contraction as a batch of matrix products, whose rows, columns and depth each stand for several
// loops. A convolution's windows are thus read where they lie.
#pragma once

#include "conversions/LinalgToGpu/GridCode.h"

namespace quench::grid {

/// Several loops that are counted as one.
struct Axis {
  Values sizes, strides;
  mlir::Value extent;
};

/// A matrix. Its lines are the rows of the left operand, or the columns of the right one.
struct Operand {
  mlir::Value flat, start;
  Axis lines, depth;
  bool isAlongDepth; ///< Whether neighbours in memory are likely to be so along the depth.
};

class Product {
public:
  Product(GridCode &code, const Parts &parts);

  Operand left(mlir::ValueRange batch) const;
  Operand right(mlir::ValueRange batch) const;
  /// Past its end, a line or the depth gives its last element again.
  mlir::Value address(const Operand &operand, mlir::Value line, mlir::Value depth) const;
  /// Runs the epilogue on a sum, if there is such a row and column.
  void finish(const Values &batch, mlir::Value row, mlir::Value column, mlir::Value sum) const;

  /// So few rows are bound by reading the right operand, and are not worth a tile.
  mlir::Value hasFewRows() const;
  /// Whether the result's neighbours in memory are so along the rows.
  bool isWrittenAlongRows() const;

  GridCode &code;
  mutable mlir::linalg::GenericOp main, epilogue;
  mlir::Type sumType;
  Values batchSizes;
  mlir::Value batches, rows, columns, depth;

private:
  Buffer leftBuffer, panels, output;
  Values rowSizes;
};

std::unique_ptr<Schedule> scheduleTiles(const Product &product, bool isLarge, bool tf32);

} // namespace quench::grid
