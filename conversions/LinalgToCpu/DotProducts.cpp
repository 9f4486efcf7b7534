// Computes a matmul whose panels are single columns, with vectors along K. It suits a few columns,
// which would leave most of a register tile idle, and a few rows, for which packing does not pay.
#include "conversions/LinalgToCpu/Schedules.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace quench::cpu {
namespace {

/// The dot products of a tile, which is a few rows by a few columns.
constexpr int64_t kTileSums = 8;
/// The columns that pass through the stack to the epilogue at once.
constexpr int64_t kStackColumns = 32;
/// A lane's sum starts anew after so many terms, to keep the digits of the later ones.
constexpr int64_t kRunSteps = 512;

class DotProducts {
public:
  DotProducts(VectorCode &code, const Parts &stage)
      : code(code), b(code.b), epilogue(stage.epilogue),
        left(code.bufferOf(stage.main->getOperand(0))),
        right(code.bufferOf(stage.main->getOperand(1))),
        output(code.bufferOf(epilogue.getOutputs()[0])),
        type(code.vectorOf(stage.neutral.getType())), columnCount(output.sizes.back()) {
    linalg::GenericOp op = stage.main;
    sizesOfK = ValueRange(left.sizes).take_back(op.getNumReductionLoops());
    size_t batchLoops = right.sizes.size() - sizesOfK.size() - 2;
    batchSizes = ValueRange(output.sizes).take_front(batchLoops);
    rowSizes = ValueRange(output.sizes).drop_front(batchLoops).drop_back();
    rowCount = code.product(rowSizes);
    columns =
        std::clamp<int64_t>(getConstantIntValue(columnCount).value_or(kTileSums), 1, kTileSums);
    rows = kTileSums / llvm::PowerOf2Ceil(columns);
    stack = code.allocateOnStack(stage.op, kStackColumns + std::max(kTileSums, code.lanes),
                                 type.getElementType());
  }

  /// The rows go innermost, so that the right operand is read from memory once.
  void emit() {
    auto tilesOf = [&](const Values &batch, Value column, Value begin, Value end) {
      code.loop(begin, end, code.index(rows),
                [&](Value row) { emitTiles(batch, row, end, column); });
    };
    Value batches = code.product(batchSizes), width = code.index(kStackColumns);
    if (code.own.rows.loops)
      return code.shareLines(batches, rowCount, [&](Value batch, Value begin, Value end) {
        code.loop(code.index(0), columnCount, width, [&](Value column) {
          tilesOf(code.delinearize(batch, batchSizes), column, begin, end);
        });
      });
    Values grid{batches, code.divideUp(columnCount, width)};
    code.shareLines(code.product(grid), rowCount, [&](Value line, Value begin, Value end) {
      Values at = code.delinearize(line, grid);
      tilesOf(code.delinearize(at[0], batchSizes), code.multiply(at[1], width), begin, end);
    });
  }

private:
  static Values joined(Values first, ValueRange second) {
    llvm::append_range(first, second);
    return first;
  }

  /// Past the last row or column, a tile computes that again.
  void emitTiles(const Values &batch, Value row, Value endRow, Value column) {
    Values first = code.delinearize(row, rowSizes), at = first, rowStarts;
    Value height = code.min(code.subtract(endRow, row), code.index(rows));
    for (int64_t r = 0; r < rows; ++r, at = code.successor(at, rowSizes)) {
      Value start = code.address(left, joined(batch, at));
      rowStarts.push_back(
          r == 0 ? start
                 : code.select(code.isLess(code.index(r), height), start, rowStarts.back()));
    }
    Value end = code.min(code.add(column, code.index(kStackColumns)), columnCount);
    Value last = code.subtract(columnCount, code.index(1));
    code.loop(column, end, code.index(columns), [&](Value own) {
      auto columnStarts = llvm::map_to_vector(llvm::seq(columns), [&](int64_t c) {
        return code.address(right, joined(batch, code.min(code.add(own, code.index(c)), last)));
      });
      b.create<vector::StoreOp>(totals(laneSums(rowStarts, columnStarts)), stack,
                                code.subtract(own, column));
    });
    code.loop(code.index(0), height, 1, first, [&](Value r, ValueRange indices) {
      Value start = code.subtract(code.multiply(r, code.index(columns)), column);
      code.strip(
          joined(batch, indices), columnCount, column, end, {},
          [&](const Points &points, ValueRange) {
            Value sums =
                b.create<vector::LoadOp>(type, stack, code.add(start, points.indices.back()));
            code.store(code.evaluate(epilogue, yielded(epilogue), points, sums)[0], output, points);
            return Values();
          });
      return code.successor(indices, rowSizes);
    });
  }

  using AddLine = function_ref<Values(const Values &, Value, Value, ValueRange)>;

  /// Goes through K. A run is a part of a long line, or several short lines.
  Values inRuns(AddLine addLine, const Values &none) {
    Value zero = code.index(0), one = code.index(1), length = sizesOfK.back();
    ValueRange lineSizes = ValueRange(sizesOfK).drop_back();
    Value lines = code.product(lineSizes);
    Value steps = code.max(code.divideUp(length, code.index(code.lanes)), one);
    if (getConstantIntValue(code.multiply(lines, steps)).value_or(INT64_MAX) <= kRunSteps)
      return code.nest(lineSizes, {}, none, [&](const Values &line, ValueRange in) {
        return addLine(line, zero, length, in);
      });
    Value runLength = code.index(kRunSteps * code.lanes);
    Value runLines = code.max(code.divide(code.index(kRunSteps), steps), one);
    return code.loop(zero, lines, runLines, none, [&](Value firstLine, ValueRange before) {
      return code.loop(zero, length, runLength, before, [&](Value begin, ValueRange earlier) {
        Value end = code.min(code.add(begin, runLength), length);
        Values sums = code.loop(firstLine, code.min(code.add(firstLine, runLines), lines), one,
                                none, [&](Value line, ValueRange in) {
                                  return addLine(code.delinearize(line, lineSizes), begin, end, in);
                                });
        for (auto [sum, total] : llvm::zip_equal(sums, earlier))
          sum = b.create<arith::AddFOp>(sum, total);
        return sums;
      });
    });
  }

  Values laneSums(ValueRange rowStarts, ValueRange columnStarts) {
    Value zeros = b.create<arith::ConstantOp>(b.getZeroAttr(type)), length = sizesOfK.back();
    Values none(rows * columns, zeros);
    ValueRange leftStrides = ValueRange(left.strides).take_back(sizesOfK.size());
    ValueRange rightStrides = ValueRange(right.strides).drop_back().take_back(sizesOfK.size());
    auto run = [&](const Values &line, Value begin, Value end, ValueRange earlier, bool isDense) {
      return code.strip(
          line, length, begin, end, earlier, [&](const Points &points, ValueRange in) {
            auto loadAll = [&](Value flat, ValueRange starts, ValueRange strides) {
              Value along =
                  code.address({.offset = code.index(0), .strides = strides}, points.indices);
              return llvm::map_to_vector(starts, [&](Value start) {
                Value terms =
                    code.spread(code.load(flat, code.add(start, along),
                                          isDense ? code.index(1) : strides.back(), points.mask));
                return points.mask && !isDense ? code.select(points.mask, terms, zeros) : terms;
              });
            };
            Values x = loadAll(left.flat, rowStarts, leftStrides),
                   y = loadAll(right.flat, columnStarts, rightStrides);
            Values sums = in;
            for (auto [number, sum] : llvm::enumerate(sums))
              sum = b.create<vector::FMAOp>(x[number / columns], y[number % columns], sum);
            return sums;
          });
    };
    auto all = [&](bool isDense) {
      return inRuns([&](const Values &line, Value begin, Value end,
                        ValueRange earlier) { return run(line, begin, end, earlier, isDense); },
                    none);
    };
    return code.choose(
        code.both(code.isEqual(leftStrides.back(), 1), code.isEqual(rightStrides.back(), 1)),
        [&] { return all(true); }, [&] { return all(false); });
  }

  /// Adds up the lanes of each vector. Each round halves the lanes that a sum has, and joins the
  /// vectors in pairs.
  Value totals(Values sums) {
    sums.resize(kTileSums, sums.back());
    for (int64_t each = code.lanes; each > 1 || sums.size() > 1;
         each = std::max<int64_t>(each / 2, 1)) {
      int64_t count =
          cast<VectorType>(sums[0].getType()).getNumElements() * (sums.size() > 1 ? 2 : 1);
      SmallVector<int64_t> low, high;
      for (int64_t lane = 0; lane < count; ++lane)
        (each == 1 || lane % each < each / 2 ? low : high).push_back(lane);
      Values next;
      for (size_t first = 0; first < sums.size(); first += 2) {
        auto pick = [&](ArrayRef<int64_t> lanes) -> Value {
          return b.create<vector::ShuffleOp>(sums[first],
                                             sums[std::min(first + 1, sums.size() - 1)], lanes);
        };
        Value picked = pick(low);
        next.push_back(each == 1 ? picked : b.create<arith::AddFOp>(picked, pick(high)));
      }
      sums = next;
    }
    return sums[0];
  }

  VectorCode &code;
  ImplicitLocOpBuilder &b;
  linalg::GenericOp epilogue;
  Buffer left, right, output;
  VectorType type;
  Value columnCount, rowCount, stack;
  Values batchSizes, rowSizes, sizesOfK;
  int64_t rows, columns; ///< Of a tile.
};

} // namespace

void emitDotProducts(VectorCode &code, const Parts &stage) { DotProducts(code, stage).emit(); }

} // namespace quench::cpu
