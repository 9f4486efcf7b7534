// A contraction as a batch of matmuls, whose rows, columns and K each stand for several
// loops. A convolution's windows are thus read where they lie.
#pragma once

#include "conversions/LinalgToGpu/Schedules.h"

namespace quench::grid {

/// Several loops that are counted as one.
struct Axis {
  Values sizes, strides;
  mlir::Value extent;
};

/// A batch of matrices. Its lines are the rows of the left operand, or the columns of the right.
struct Operand {
  View view;
  Axis lines, k;
  bool isAlongK; ///< Whether neighbours in memory are likely to be so along K.

  int64_t vectorWidth() const { return kVectorBytes / bytesOf(view.element); }
  /// Whether its constant sizes leave the last vector along its memory partly empty.
  bool endsInsideVector() const {
    mlir::Value extent = (isAlongK ? k : lines).extent;
    return mlir::getConstantIntValue(extent).value_or(0) % vectorWidth() != 0;
  }
};

enum Side { Left, Right };

class Matmul {
public:
  /// The later stages have one result for each row and group of columns.
  Matmul(GridCode &code, Stages stages);

  mlir::Value hasAtMostRows(int64_t limit) const;
  /// Whether each vector along the operand's memory is contiguous and aligned, and whole unless
  /// the sizes are constants.
  mlir::Value hasVectors(Side side) const;
  mlir::Value pointer(Side side, const Values &batch, mlir::Value line, mlir::Value k) const;
  /// Those of the epilogue's loops.
  Values indicesOf(const Values &batch, mlir::Value row, mlir::Value column) const;
  /// Whether the result's neighbours in memory are so along the rows.
  bool isWrittenAlongRows() const;

  /// Runs the later stages on the part of the result that this block has just stored.
  void follow(mlir::Value batch, mlir::Value row, mlir::Value column, int64_t height,
              mlir::Value width, int64_t threads) const;

  GridCode &code;
  mutable mlir::linalg::GenericOp main, epilogue;
  mlir::Type sumType;
  Values batchSizes;
  mlir::Value batches, rows, columns, sizeK;
  Operand operands[2];

private:
  Stages later;
  View output;
  Values rowSizes;
};

/// So few rows are bound by reading the right operand, and are not worth a tile.
Form fewRowsForm();

/// How a block multiplies one tile of the result.
struct Tile {
  enum Cores { Plain, Tensor, WarpGroups } cores;
  int64_t rows, columns;
  int64_t k, stages; ///< Of each slab of the operands, and how many shared memory holds.
  /// The share, in percent, of a GPU's multiplications that must be of use for this tile to be
  /// taken. The tile with 0 takes any matmul.
  int64_t minUse = 0;
  int64_t minBlocks = 1;
  int64_t splits = 0; ///< Zero leaves them to the sizes.
  /// Slabs pass through registers into two buffers, and are read with plain loads.
  bool isSynchronous = false;

  int64_t lines(Side side) const { return side == Left ? rows : columns; }
};
/// `factors` is what tensor cores multiply.
Form tileForm(const Tile &tile, mlir::Type factors, bool isNarrow);

} // namespace quench::grid
