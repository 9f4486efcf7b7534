// Computes a matmul in tiles, one to a block. Slabs of both operands pass through a ring of
// buffers in shared memory: while one is multiplied, the next ones are on their way. The sums stay
// in registers, and reach the epilogue through shared memory. Where the tiles are few, several
// blocks split K, and the last to finish adds up their sums, always in the same order.
#include "conversions/LinalgToGpu/Points.h"
#include "conversions/LinalgToGpu/Slabs.h"
#include "lib/Abi/Grids.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace quench::grid {
namespace {

/// As an H100 has. No geometry depends on the GPU at hand, so that sums do not either.
constexpr int64_t kProcessors = 132, kSplitBlocks = 2 * kProcessors;
static_assert(kSplitBlocks <= runtime::kScratchCounters &&
              kSplitBlocks * 64 * 64 * sizeof(double) < runtime::kScratchBytes);
/// A single running sum of more terms would lose digits. Only the smallest tile has the registers
/// to keep totals beside its sums, and adds to those after each run of terms.
constexpr int64_t kMaxLargeTileK = 16384, kRunK = 512;

class Tiles : public Schedule {
public:
  Tiles(GridCode &code, Stages stages, const Tile &tile, Type factors)
      : code(code), b(code.b), matmul(code, stages), tile(tile), takesAny(tile.minUse == 0),
        multiplier(factors ? tensorCores(matmul, tile, factors) : plainCores(matmul, tile)),
        down(code.divideUp(matmul.rows, code.index(tile.rows))),
        across(code.divideUp(matmul.columns, code.index(tile.columns))),
        tiles(code.product({matmul.batches, down, across})),
        slabs(code.divideUp(matmul.sizeK, code.index(tile.k))), splits(countSplits()) {}

  Value suits() override {
    if (takesAny)
      return code.truth(true);
    auto fills = [&](Value used, Value all) {
      return code.isLess(code.multiply(all, code.index(tile.minUse)),
                         code.multiply(used, code.index(100)));
    };
    Value waves = code.divideUp(tiles, code.index(kProcessors));
    Value all =
        code.both(fills(matmul.columns, code.multiply(across, code.index(tile.columns))),
                  fills(code.product({matmul.batches, matmul.rows, matmul.columns}),
                        code.multiply(waves, code.index(kProcessors * tile.rows * tile.columns))));
    for (Side side : {Left, Right})
      if (mayUseVectors(side) || matmul.operands[side].vectorWidth() > 4)
        all = code.both(all, matmul.hasVectors(side));
    all = code.both(all, code.isLess(code.index(0), matmul.sizeK));
    return code.both(all, code.isLess(matmul.sizeK, kMaxLargeTileK + 1));
  }

  Value pieces() override { return code.multiply(tiles, splits); }

  void emit(Value piece) override {
    // Blocks that run together lie in a band of a few tiles' rows, and share its operands in the
    // cache.
    Value band = code.index(8), number = code.remainder(piece, tiles);
    Values at = code.delinearize(number, {number, code.multiply(down, across)});
    Values inBand = code.delinearize(at[1], {number, code.multiply(band, across)});
    Value top = code.multiply(inBand[0], band);
    Values own = code.delinearize(inBand[1], {number, code.min(band, code.subtract(down, top))});
    batch = code.delinearize(at[0], matmul.batchSizes);
    row = code.multiply(code.add(top, own[1]), code.index(tile.rows));
    column = code.multiply(own[0], code.index(tile.columns));

    Value split = takesAny ? code.divide(piece, tiles) : code.index(0);
    Value share = code.multiply(code.divideUp(slabs, splits), code.index(tile.k));
    Value begin = code.multiply(split, share);
    Values sums = accumulate(begin, code.min(code.add(begin, share), matmul.sizeK));
    Values alone = sums;
    alone.push_back(code.truth(true));
    Values joined = code.choose(
        code.isEqual(splits, 1), [&] { return alone; },
        [&] { return joinSplits(sums, number, split); });
    code.when(joined.pop_back_val(), [&] {
      finish(joined);
      matmul.follow(at[0], row, column, tile.rows, code.index(tile.columns), kThreads);
    });
  }

private:
  int64_t sumCount() const { return tile.rows * tile.columns / kThreads; }
  Values zeros() {
    return Values(sumCount(), b.create<arith::ConstantOp>(b.getZeroAttr(matmul.sumType)));
  }

  /// Adding up a split's sums takes about as long as multiplying a slab.
  Value countSplits() {
    Value one = code.index(1), most = one;
    if (!takesAny)
      return one;
    for (int64_t count = 2; count <= kSplitBlocks; count += (count + 1) / 2)
      most = code.select(code.isLess(slabs, count * count + 2 * count), most, code.index(count));
    Value room = code.divide(code.index(kSplitBlocks), code.max(tiles, one));
    return code.max(code.min(tile.splits ? code.index(tile.splits) : most, room), one);
  }

  bool mayUseVectors(Side side) const {
    const Operand &operand = matmul.operands[side];
    return (tile.isSynchronous ? !operand.endsInsideVector()
                               : operand.isAlongK == multiplier->isAlongK(side)) &&
           !isConstantIntValue(matmul.hasVectors(side), 0);
  }

  Values accumulate(Value begin, Value end) {
    Type element = matmul.operands[Left].view.element;
    int64_t both = multiplier->slabElements(Left) + multiplier->slabElements(Right);
    Value shared = code.shared(tile.stages * both * bytesOf(element));
    auto bufferOf = [&](Side side, Value slab) {
      Value stage = code.remainder(slab, code.index(tile.stages));
      return code.pointer(shared, element,
                          code.add(code.multiply(stage, code.index(both)),
                                   code.index(side == Left ? 0 : multiplier->slabElements(Left))));
    };
    auto slabsOf = [&](Side side, Value firstLine) {
      bool may = mayUseVectors(side);
      return Slabs{matmul,
                   *multiplier,
                   tile,
                   side,
                   batch,
                   firstLine,
                   may && takesAny ? matmul.hasVectors(side) : code.truth(may)};
    };
    Slabs operands[] = {slabsOf(Left, row), slabsOf(Right, column)};
    auto startOf = [&](Value slab) {
      return code.add(begin, code.multiply(slab, code.index(tile.k)));
    };
    // It may not have arrived on return, but `meanwhile` has run.
    auto copy = [&](Value slab, function_ref<void()> meanwhile) {
      if (tile.isSynchronous) {
        Values fetched[] = {operands[Left].fetch(startOf(slab), end),
                            operands[Right].fetch(startOf(slab), end)};
        meanwhile();
        for (const Slabs &each : operands)
          each.stash(fetched[each.side], bufferOf(each.side, slab));
        return;
      }
      if (multiplier->lag())
        meanwhile();
      for (const Slabs &each : operands)
        each.copy(startOf(slab), end, bufferOf(each.side, slab));
      b.create<NVVM::CpAsyncCommitGroupOp>();
      if (!multiplier->lag())
        meanwhile();
    };
    auto awaitCopies = [&](int64_t left) {
      if (!tile.isSynchronous)
        b.create<NVVM::CpAsyncWaitGroupOp>(left);
    };

    int64_t ahead = tile.stages - 1 - multiplier->lag();
    Value none = code.index(0), one = code.index(1);
    code.when(takesAny ? code.isLess(begin, end) : code.truth(true),
              [&] { code.loop(none, code.index(ahead), [&](Value slab) { copy(slab, [] {}); }); });
    auto addSlab = [&](Value slab, ValueRange earlier) {
      Values sums = earlier;
      awaitCopies(ahead - 1);
      multiplier->publish();
      code.barrier();
      copy(code.add(slab, code.index(ahead)),
           [&] { multiplier->multiply(bufferOf(Left, slab), bufferOf(Right, slab), sums); });
      multiplier->wait(multiplier->lag());
      return sums;
    };
    // If the loop might not run, ptxas would wait for each of a warp group's products.
    Value count =
        code.max(code.divideUp(code.max(code.subtract(end, begin), none), code.index(tile.k)),
                 takesAny ? none : one);
    bool isLong = getConstantIntValue(matmul.sizeK).value_or(INT64_MAX) > kRunK;
    Values sums = takesAny && isLong
                      ? code.sumInRuns(none, count, one, kRunK / tile.k, zeros(), addSlab)
                      : code.loop(none, count, one, zeros(), addSlab);
    multiplier->wait(0);
    awaitCopies(0);
    code.barrier();
    return sums;
  }

  /// Gives the totals, and then whether this block has them.
  Values joinSplits(ValueRange sums, Value number, Value split) {
    int64_t width = kVectorBytes / bytesOf(matmul.sumType);
    auto partOf = [&](Value each, int64_t sum) {
      Value start = code.multiply(code.add(code.multiply(number, splits), each),
                                  code.index(tile.rows * tile.columns));
      Value own = code.add(code.multiply(code.thread(), code.index(width)), start);
      return code.pointer(code.scratch(), matmul.sumType,
                          code.add(own, code.index(sum * kThreads)));
    };
    for (int64_t sum = 0; sum < sumCount(); sum += width)
      code.store(sums.slice(sum, width), partOf(split, sum));
    Value isLast = code.arrivesLast(number, splits);
    Values totals = code.loop(
        code.index(0), code.select(isLast, splits, code.index(0)), 1, zeros(),
        [&](Value each, ValueRange earlier) {
          Values parts;
          for (int64_t sum = 0; sum < sumCount(); sum += width)
            parts.append(code.load(partOf(each, sum), matmul.sumType, width, /*isVolatile=*/true));
          for (auto [part, total] : llvm::zip_equal(parts, earlier))
            part = b.create<arith::AddFOp>(total, part);
          return parts;
        });
    totals.push_back(isLast);
    return totals;
  }

  /// The tile lies in shared memory as the result does in its own.
  void finish(ValueRange sums) {
    constexpr int64_t kPadding = 8;
    bool isAlongRows = matmul.isWrittenAlongRows();
    int64_t along = isAlongRows ? tile.rows : tile.columns, pitch = along + kPadding;
    Value shared = code.shared(tile.rows * tile.columns / along * pitch * bytesOf(matmul.sumType));
    auto staged = [&](Value r, Value c) {
      return code.pointer(
          shared, matmul.sumType,
          code.add(code.multiply(isAlongRows ? c : r, code.index(pitch)), isAlongRows ? r : c));
    };
    for (auto [number, sum] : llvm::enumerate(sums)) {
      auto [r, c] = multiplier->positionOf(static_cast<int64_t>(number));
      code.store(sum, staged(r, c));
    }
    code.barrier();
    auto order = llvm::to_vector(llvm::seq<size_t>(matmul.epilogue.getNumLoops()));
    if (isAlongRows)
      std::swap(order.back(), order.end()[-2]);
    Points vectors(code, matmul.epilogue, code.isNarrow, order);
    Points singles(code, matmul.epilogue, /*usesVectors=*/false);
    code.branch(
        vectors.width > 1 ? vectors.suits() : code.truth(false),
        [&] { runEpilogue(vectors, along, staged); }, [&] { runEpilogue(singles, along, staged); });
  }

  /// A thread loads the inputs of several runs before it stores any, unless their code is long.
  void runEpilogue(Points &points, int64_t along, function_ref<Value(Value, Value)> staged) {
    constexpr int64_t kMaxAtOnce = 4, kMaxOperations = 128;
    bool isAlongRows = matmul.isWrittenAlongRows();
    int64_t step = kThreads * points.width,
            atOnce = std::min(sumCount() / points.width, kMaxAtOnce);
    auto operations = static_cast<int64_t>(points.op.getBody()->getOperations().size());
    while (atOnce > 1 && atOnce * points.width * operations > kMaxOperations)
      atOnce /= 2;
    auto finishRuns = [&](Value first) {
      SmallVector<std::tuple<Value, Values, SmallVector<Lanes>>, kMaxAtOnce> runs;
      for (int64_t i = 0; i < atOnce; ++i) {
        Value point = code.add(first, code.index(i * step));
        Value r = code.divide(point, code.index(along)),
              c = code.remainder(point, code.index(along));
        if (isAlongRows)
          std::swap(r, c);
        points.given[0] = code.load(staged(r, c), matmul.sumType, points.width);
        r = code.add(row, r);
        c = code.add(column, c);
        Value hasRow = code.isLess(r, matmul.rows), hasColumn = code.isLess(c, matmul.columns);
        Values indices =
            matmul.indicesOf(batch, code.select(hasRow, r, row), code.select(hasColumn, c, column));
        runs.emplace_back(code.both(hasRow, hasColumn), indices, points.evaluate(indices));
      }
      for (auto &[exists, indices, results] : runs)
        code.when(exists, [&] { points.store(results, indices); });
    };
    code.loop(code.multiply(code.thread(), code.index(points.width)),
              code.index(tile.rows * tile.columns), code.index(step * atOnce), finishRuns);
  }

  GridCode &code;
  ImplicitLocOpBuilder &b;
  Matmul matmul;
  Tile tile;
  bool takesAny;
  std::unique_ptr<Multiplier> multiplier;
  Value down, across, tiles, slabs, splits;
  Values batch;
  Value row, column;
};

} // namespace

Form tileForm(const Tile &tile, Type factors, bool isNarrow) {
  constexpr const char *kSuffixes[] = {"", "_mma", "_sm90"};
  return {.name = "matmul_" + std::to_string(tile.rows) + "x" + std::to_string(tile.columns) +
                  (tile.minUse ? "" : "_any") + kSuffixes[tile.cores] + (isNarrow ? "" : "_wide"),
          .make = making<Tiles>(tile, factors),
          .isNarrow = isNarrow,
          .needsWarpGroups = tile.cores == Tile::WarpGroups,
          .minBlocks = isNarrow ? tile.minBlocks : 1};
}

} // namespace quench::grid
