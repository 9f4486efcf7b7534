// Multiplies one row with a few columns in each block, whose threads share K. They load
// vectors along the right operand's memory, and keep several in flight.
#include "conversions/LinalgToGpu/Matmul.h"
#include "conversions/LinalgToGpu/Points.h"

using namespace mlir;

namespace quench::grid {
namespace {

constexpr int64_t kBlockThreads = 512, kMaxRows = 8, kStepsAtOnce = 4;
/// A block has at least so many columns, and a later stage's group of them divides that.
constexpr int64_t kMinColumns = 4;

class FewRows : public Schedule {
public:
  FewRows(GridCode &code, Stages stages)
      : code(code), b(code.b), matmul(code, stages), isAlongK(matmul.operands[Right].isAlongK),
        width(matmul.operands[Right].vectorWidth()) {
    Value lines = code.product({matmul.batches, matmul.rows, matmul.columns});
    if (isAlongK) {
      lanes = code.powerOfTwoFor(code.divideUp(matmul.sizeK, code.index(width * 2)),
                                 kBlockThreads / kMinColumns);
      slices = lanes;
      columns = code.divide(code.index(kBlockThreads), lanes);
    } else {
      // Two lanes read a whole sector. More are taken where enough blocks remain.
      constexpr int64_t kBlocksToFill = 256, kMaxLanes = 8;
      lanes = code.powerOfTwoFor(code.divide(lines, code.index(width * kBlocksToFill)), kMaxLanes);
      lanes = code.max(lanes, code.index(2));
      slices = code.divide(code.index(kBlockThreads), lanes);
      columns = code.multiply(lanes, code.index(width));
    }
    grid = {matmul.batches, code.divideUp(matmul.columns, columns), matmul.rows};
  }

  Value suits() override { return matmul.hasAtMostRows(kMaxRows); }
  Value pieces() override { return code.product(grid); }

  void emit(Value piece) override {
    Values at = code.delinearize(piece, grid);
    batch = code.delinearize(at[0], matmul.batchSizes);
    row = at[2];
    Value thread = code.thread(), first = code.multiply(at[1], columns);
    Value fast = code.remainder(thread, lanes), slow = code.divide(thread, lanes);
    Value slice = isAlongK ? fast : slow;
    Value local = isAlongK ? slow : code.multiply(fast, code.index(width));
    Value column = code.add(first, local);
    Values sums = code.choose(
        readsVectors(column), [&] { return sumsOf(column, slice, /*isWhole=*/true); },
        [&] { return sumsOf(column, slice, /*isWhole=*/false); });

    // Each warp leaves one sum for each of its columns.
    for (int64_t bit = kWarp / 2; bit > 0; bit /= 2)
      sums = code.choose(
          isAlongK ? code.isLess(code.index(bit), lanes) : code.isLess(lanes, bit + 1),
          [&] {
            return llvm::map_to_vector<6>(
                sums, [&](Value sum) { return add(sum, code.fromNeighbour(sum, bit)); });
          },
          [&] { return sums; });
    Type type = matmul.sumType;
    Value shared = code.shared(kBlockThreads * std::ssize(sums) * bytesOf(type));
    Value perWarp = code.divide(code.index(kWarp), isAlongK ? code.index(1) : lanes);
    auto partOf = [&](Value warp, Value own) {
      return code.pointer(shared, type, code.add(code.multiply(warp, columns), own));
    };
    code.when(code.isEqual(code.remainder(slice, perWarp), 0),
              [&] { code.store(sums, partOf(code.divide(slice, perWarp), local)); });
    code.barrier();

    code.when(code.isLess(thread, code.min(columns, code.subtract(matmul.columns, first))), [&] {
      Points epilogue(code, matmul.epilogue, /*usesVectors=*/false);
      epilogue.given[0] = code.loop(
          code.index(0), code.divideUp(slices, perWarp), 1, zero(), [&](Value warp, ValueRange in) {
            return Values{add(in[0], code.load(partOf(warp, thread), type)[0])};
          });
      Values indices = matmul.indicesOf(batch, row, code.add(first, thread));
      epilogue.store(epilogue.evaluate(indices), indices);
    });
    matmul.follow(at[0], row, first, 1, columns, kBlockThreads);
  }

private:
  Value zero() { return b.create<arith::ConstantOp>(b.getZeroAttr(matmul.sumType)); }
  Value add(Value x, Value y) { return b.create<arith::AddFOp>(x, y); }

  /// Along K, the left operand's vectors are taken too if it may have any.
  bool leftHasVectors() {
    return isAlongK && matmul.operands[Left].isAlongK &&
           !isConstantIntValue(matmul.hasVectors(Left), 0);
  }

  Value readsVectors(Value column) {
    Value all = matmul.hasVectors(Right);
    if (leftHasVectors())
      all = code.both(all, matmul.hasVectors(Left));
    return code.both(
        all, isAlongK ? code.areMultiples(matmul.sizeK, width)
                      : code.isLess(code.add(column, code.index(width - 1)), matmul.columns));
  }

  /// Past its end, a line or K gives its last elements again.
  Lanes load(Side side, Value line, Value k, bool isWhole) {
    const Operand &operand = matmul.operands[side];
    auto clamped = [&](Value position, int64_t lane, int64_t count, const Axis &axis) {
      return code.min(code.add(position, code.index(lane)),
                      code.subtract(axis.extent, code.index(count)));
    };
    int64_t total = side == Right || isAlongK ? width : 1, count = isWhole ? total : 1;
    Lanes all;
    for (int64_t lane = 0; lane < total; lane += count)
      all.append(code.load(
          matmul.pointer(side, batch, clamped(line, isAlongK ? 0 : lane, 1, operand.lines),
                         clamped(k, isAlongK ? lane : 0, isAlongK ? count : 1, operand.k)),
          operand.view.element, count));
    return all;
  }

  Values sumsOf(Value column, Value slice, bool isWhole) {
    constexpr int64_t kRunSteps = 128;
    int64_t along = isAlongK ? width : 1, steps = isWhole ? kStepsAtOnce : 1;
    Value stride = code.multiply(slices, code.index(along));
    auto addSteps = [&](Value first, ValueRange earlier) {
      Values sums = earlier;
      for (int64_t step = 0; step < steps; ++step) {
        Value k = code.add(first, code.multiply(stride, code.index(step)));
        Lanes left = load(Left, row, k, isWhole && leftHasVectors());
        for (auto [lane, weight] : llvm::enumerate(load(Right, column, k, isWhole))) {
          Value &sum = sums[isAlongK ? 0 : lane];
          Value inputs[] = {left[isAlongK ? lane : 0], weight, sum};
          Value next = code.inlined(*matmul.main.getBody(), kernel::yielded(matmul.main),
                                    [&](unsigned number) { return inputs[number]; })[0];
          auto own = static_cast<int64_t>(isAlongK && !isWhole ? lane : 0);
          sum = code.select(code.isLess(code.add(k, code.index(own)), matmul.sizeK), next, sum);
        }
      }
      return sums;
    };
    Value begin = code.multiply(slice, code.index(along));
    Value step = code.multiply(stride, code.index(steps));
    Values zeros(width / along, zero());
    if (getConstantIntValue(matmul.sizeK).value_or(INT64_MAX) <= kRunSteps * kBlockThreads)
      return code.loop(begin, matmul.sizeK, step, zeros, addSteps);
    return code.sumInRuns(begin, matmul.sizeK, step, kRunSteps, zeros, addSteps);
  }

  GridCode &code;
  ImplicitLocOpBuilder &b;
  Matmul matmul;
  bool isAlongK;
  int64_t width;
  /// The threads whose vectors are neighbours, those that share a column, and a block's columns.
  Value lanes, slices, columns;
  Values grid, batch;
  Value row;
};

} // namespace

Form fewRowsForm() {
  return {
      .name = "matmul_rows", .make = making<FewRows>(), .threads = kBlockThreads, .minBlocks = 1};
}

} // namespace quench::grid
