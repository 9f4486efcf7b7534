// Shares a matmul among the threads, and orders its register tiles for the caches.
//
// A *band* of rows stays in the second-level cache while all panels pass, a *block* at a time. The
// tiles of a band fetch the next block while they work on one. After the last block come the next
// layer's weights, which lie in the order of their use. Sums pass through the stack to the
// epilogue.
#include "conversions/KernelCode/Numbers.h"
#include "conversions/LinalgToCpu/RegisterTile.h"
#include "conversions/LinalgToCpu/Schedules.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace quench::cpu {
namespace {

/// This many independent sums hide the latency of two FMA units. Quantised weights are read
/// faster in fewer streams.
constexpr int64_t kSumsInFlight = 8, kQuantizedSumsInFlight = 4;
/// The stack holds this many tiles: of neighbouring panels, so that the epilogue seldom has to find
/// a row's addresses; or of one panel that is too deep for the cache, while its runs pass.
constexpr int64_t kStackTiles = 9;
/// With fewer units of work than this, or than two for each part, the parts share the columns.
constexpr int64_t kMinUnits = 16;
/// With fewer rows, a band would wait for its weights.
constexpr int64_t kMinBandRows = 48;
/// How many blocks and bands would fill the second-level cache.
constexpr int64_t kBlocksPerCache = 8, kBandsPerCache = 2, kDeepPanelsPerCache = 4;

int64_t bytesOf(Value memref) { return getElementTypeOrSelf(memref).getIntOrFloatBitWidth() / 8; }

class Matmul {
public:
  Matmul(VectorCode &code, const Cpu &cpu, const Parts &stage)
      : code(code), b(code.b), tile(code, cpu, stage), epilogue(stage.epilogue),
        output(code.bufferOf(epilogue.getOutputs()[0])), element(stage.neutral.getType()),
        cacheBytes(cpu.cacheBytes), tileRows(tile.maxRows), zero(code.index(0)),
        one(code.index(1)) {
    batchSizes = ValueRange(output.sizes).take_front(tile.batchLoops);
    rowSizes = ValueRange(output.sizes).drop_front(tile.batchLoops).drop_back();
    rowCount = code.product(rowSizes);
    if (std::optional<int64_t> rows = getConstantIntValue(rowCount); rows > 0)
      tileRows = llvm::divideCeilSigned(*rows, llvm::divideCeilSigned(*rows, tileRows));
    rowPanels = std::clamp<int64_t>(
        getConstantIntValue(tile.panelCount).value_or(INT64_MAX), 1,
        llvm::divideCeilSigned(tile.scales ? kQuantizedSumsInFlight : kSumsInFlight, tile.vectors));
    stackPanels = kStackTiles / rowPanels * rowPanels;
    stack = code.allocateOnStack(stage.op, tileRows * kStackTiles * tile.width, element);

    for (Value operand : llvm::reverse(epilogue->getOperands().drop_front())) {
      Buffer buffer = operand == epilogue.getOutputs()[0] ? output : code.bufferOf(operand);
      if (streams.size() < 2 && isConstantIntValue(buffer.strides.back(), 1) &&
          !isConstantIntValue(buffer.strides.end()[-2], 0))
        streams.push_back(buffer);
    }

    constexpr int64_t kMaxShortSum = 256;
    constexpr size_t kMaxSmallEpilogue = 12;
    auto isCostly = [](Operation &op) {
      return isa<math::MathDialect>(op.getDialect()) && !isa<math::FmaOp>(op);
    };
    finishesInRegisters =
        getConstantIntValue(code.product(tile.sizesOfK)).value_or(INT64_MAX) <= kMaxShortSum &&
        isConstantIntValue(tile.runCount, 1) && tileRows > 1 &&
        epilogue.getBody()->getOperations().size() <= kMaxSmallEpilogue &&
        llvm::none_of(*epilogue.getBody(), isCostly) &&
        isConstantIntValue(output.strides.back(), 1);

    // A single row is bound by memory, and takes several panels at once to keep enough sums going.
    isSingle = code.isEqual(rowCount, 1);
    together = code.select(isSingle, code.index(rowPanels), one);
    groups = code.divideUp(tile.panelCount, together);
    Value panelBytes = code.multiply(code.product(tile.sizesOfK), code.index(tile.stepBytes));
    isDeep = code.both(code.isLess(one, rowCount),
                       code.isLess(code.index(cacheBytes / kDeepPanelsPerCache), panelBytes));
    // Each block has the rows copied anew.
    int64_t blockBytes = cacheBytes / kBlocksPerCache * (tile.copies ? 2 : 1);
    blocks = code.divideUp(code.multiply(tile.panelCount, panelBytes), code.index(blockBytes));
    blocks = code.min(code.max(blocks, one), groups);
  }

  /// Each thread takes whole bands if it can, and so keeps its rows from one layer to the next.
  void shareEvenly() {
    Value batches = code.product(batchSizes), threads = code.own.threads, parts = code.own.parts;
    Value tiles = code.divideUp(rowCount, code.index(tileRows));
    Value rowBytes = code.multiply(tile.left.sizes.back(), code.index(bytesOf(tile.left.flat)));
    Value bands =
        code.divideUp(code.multiply(rowCount, rowBytes), code.index(cacheBytes / kBandsPerCache));
    Value most = code.max(code.divide(rowCount, code.index(kMinBandRows)), one);
    Value perThread =
        code.min(code.divideUp(code.max(bands, one), threads), code.divide(most, threads));
    Value isByRows = code.both(code.isEqual(batches, 1), code.isLess(zero, perThread));
    bands = code.select(isByRows, code.multiply(perThread, threads),
                        code.min(code.max(bands, one), most));
    perThread = code.select(isByRows, perThread, bands);

    Value isFlat = code.isLess(code.product({batches, tiles, blocks}),
                               code.max(code.add(parts, parts), code.index(kMinUnits)));
    blocks = code.min(
        code.select(isFlat, code.multiply(code.divideUp(blocks, parts), parts), blocks), groups);
    Values grid{batches, bands, blocks};
    Value perBand = code.divideUp(code.divideUp(rowCount, bands), code.index(tileRows));
    code.shareLines(code.product(grid), perBand, [&](Value line, Value begin, Value end) {
      Values at = code.delinearize(line, grid);
      Value next = code.add(at[1], one), first = code.portion(rowCount, at[1], bands);
      Value rows = isConstantIntValue(bands, 1)
                       ? rowCount
                       : code.subtract(code.portion(rowCount, next, bands), first);
      emitBlock({code.delinearize(at[0], batchSizes), first, rows, perBand,
                 code.isLess(zero, code.remainder(next, perThread))},
                at[2], begin, end);
    });
  }

  /// The rows that the thread takes through all stages of the kernel are a band in each batch.
  void takeRows() {
    code.shareLines(code.product(batchSizes), rowCount, [&](Value batch, Value begin, Value end) {
      Value rows = code.subtract(end, begin), tiles = code.divideUp(rows, code.index(tileRows));
      Band band{code.delinearize(batch, batchSizes), begin, rows, tiles,
                code.isLess(end, rowCount)};
      code.loop(zero, blocks, [&](Value block) { emitBlock(band, block, zero, tiles); });
    });
  }

private:
  struct Band {
    Values batch;
    Value firstRow, rows, tiles;
    Value isRepeated; ///< Whether the thread goes on to another band with the same panels.
  };
  /// A tile's rows and some panels, whose sums lie on the stack from `offset` on.
  struct Piece {
    Value row, height, firstPanel, endPanel, offset, pitch;
  };

  /// These tiles of the band against one block. Tiles differ in height by at most one, so with a
  /// second, lower kind of tile hardly any row is computed in vain.
  void emitBlock(const Band &band, Value block, Value begin, Value end) {
    auto panelAt = [&](Value number) {
      return code.multiply(code.divide(code.multiply(number, groups), blocks), together);
    };
    Value firstPanel = panelAt(block),
          endPanel = code.min(panelAt(code.add(block, one)), tile.panelCount);
    Value tiles = code.max(band.tiles, one);
    Value least = code.divide(band.rows, tiles), taller = code.remainder(band.rows, tiles);
    Value count = code.max(code.subtract(end, begin), one);
    Value tilesAtOnce = code.select(
        isDeep, code.divideUp(count, code.divideUp(count, code.index(kStackTiles))), one);
    Value panelsAtOnce = code.select(isDeep, one, code.index(stackPanels));
    Value pitch = code.multiply(panelsAtOnce, code.index(tile.width));
    Value startsOver =
        code.both(code.isEqual(code.subtract(tile.panelCount, endPanel), 0), band.isRepeated);
    Value toNextBlock =
        code.subtract(tile.panelStart(band.batch, code.select(startsOver, zero, endPanel)),
                      tile.panelStart(band.batch, firstPanel));
    // The tiles that share the fetching each take their part of a run's length.
    Value fetchStep = code.divideUp(tile.stepLength, code.select(isDeep, tilesAtOnce, tiles));

    code.loop(begin, end, tilesAtOnce, [&](Value firstTile) {
      Value endTile = code.min(code.add(firstTile, tilesAtOnce), end);
      code.loop(firstPanel, endPanel, panelsAtOnce, [&](Value panel) {
        repeat(zero, tile.runCount, tile.runCount, [&](Value number) {
          Run run = tile.runAt(number);
          Value isLast = code.isEqual(code.subtract(tile.runCount, number), 1);
          Value ahead =
              code.select(isLast,
                          code.subtract(code.select(code.isLess(endTile, end), zero, toNextBlock),
                                        tile.runStart(run)),
                          code.multiply(tile.stepsIn(run), tile.stepLength));
          ahead = code.add(tile.runStart(run), code.select(isDeep, ahead, toNextBlock));
          repeat(firstTile, endTile, tilesAtOnce, [&](Value own) {
            Value place = code.subtract(own, firstTile);
            Value height = isConstantIntValue(taller, 0)
                               ? least
                               : code.add(least, code.select(code.isLess(own, taller), one, zero));
            Piece piece{
                code.add(band.firstRow, code.add(code.multiply(own, least), code.min(own, taller))),
                height,
                panel,
                code.min(code.add(panel, panelsAtOnce), endPanel),
                code.multiply(place, code.index(tileRows * tile.width)),
                pitch};
            Value before =
                code.product({code.select(isDeep, place, own), tile.stepsIn(run), fetchStep});
            code.when(code.isLess(zero, height), [&] {
              addRun(band.batch, piece, run, code.isEqual(number, 0),
                     {code.add(ahead, before), fetchStep});
              code.when(isLast, [&] { finish(band.batch, piece); });
            });
          });
        });
      });
    });
  }

  /// A loop that has at least one round, and at most `most`.
  void repeat(Value begin, Value end, Value most, function_ref<void(Value)> body) {
    isConstantIntValue(most, 1) ? body(begin) : code.loop(begin, end, body);
  }

  static Values joined(const Values &batch, ValueRange row) {
    return llvm::to_vector(llvm::concat<const Value>(batch, Values(row)));
  }

  /// Past its last row, a tile computes that again, and `finish` ignores it.
  void addRun(const Values &batch, const Piece &piece, const Run &run, Value isFirst,
              RegisterTile::Fetch fetch) {
    Values rows, streamRows, at = code.delinearize(piece.row, rowSizes);
    SmallVector<Values> indices;
    for (int64_t r = 0; r < tileRows; ++r) {
      indices.push_back(joined(batch, at));
      Value row = code.address(tile.left, joined(batch, at));
      rows.push_back(
          r == 0 ? row : code.select(code.isLess(code.index(r), piece.height), row, rows.back()));
      for (const Buffer &buffer : streams)
        streamRows.push_back(code.address(buffer, joined(batch, at)));
      at = code.successor(at, rowSizes);
    }
    auto sweep = [&](ValueRange some, int64_t atOnce) {
      code.loop(piece.firstPanel, piece.endPanel, code.index(atOnce), [&](Value panel) {
        std::optional<RegisterTile::Fetch> fetching;
        if (some.size() > 1) {
          prefetchForEpilogue(ValueRange(streamRows).take_front(some.size() * streams.size()),
                              panel);
          fetching = {code.add(tile.panelStart(batch, panel), fetch.offset), fetch.step};
        }
        Value offset =
            code.multiply(code.subtract(panel, piece.firstPanel), code.index(tile.width));
        Values sums = tile.multiply(batch, some, panel, atOnce, run, fetching);
        auto toStack = [&] {
          keep(sums, code.add(piece.offset, offset), piece.pitch, atOnce * tile.vectors, isFirst);
        };
        if (!finishesInRegisters || std::ssize(some) < tileRows)
          return toStack();
        code.branch(
            code.isLess(panel, wholePanels()), [&] { finishSums(sums, indices, panel); }, toStack);
      });
    };
    code.branch(
        isSingle, [&] { sweep(tile.prepare(rows[0], run), rowPanels); },
        [&] {
          rows = tile.prepare(rows, run);
          code.branch(
              code.isEqual(tileRows == 1 ? one : piece.height, tileRows), [&] { sweep(rows, 1); },
              [&] { sweep(ValueRange(rows).drop_back(), 1); });
        });
  }

  /// Puts a run's sums on the stack, or adds them to those of the earlier runs.
  void keep(const Values &sums, Value offset, Value pitch, int64_t perRow, Value isFirst) {
    auto store = [&](bool adds) {
      for (int64_t number = 0; number < std::ssize(sums); ++number) {
        Value at = code.add(code.add(offset, code.multiply(pitch, code.index(number / perRow))),
                            code.index(number % perRow * code.lanes));
        kernel::Number sum{&b, sums[number]};
        if (adds)
          sum = sum + sum.make<vector::LoadOp>(sum.value.getType(), stack, at);
        b.create<vector::StoreOp>(sum.value, stack, at);
      }
    };
    code.branch(isFirst, [&] { store(false); }, [&] { store(true); });
  }

  /// The epilogue would otherwise wait for memory while the multipliers stand idle.
  void prefetchForEpilogue(ValueRange rowStarts, Value panel) {
    Value column = code.multiply(panel, code.index(tile.width));
    for (auto [number, start] : llvm::enumerate(rowStarts)) {
      Value flat = streams[number % streams.size()].flat;
      for (int64_t offset = 0; offset < tile.width; offset += kCacheLineBytes / bytesOf(flat))
        b.create<memref::PrefetchOp>(flat, code.add(code.add(start, column), code.index(offset)),
                                     /*isWrite=*/flat == output.flat, /*localityHint=*/3,
                                     /*isDataCache=*/true);
    }
  }

  Value wholePanels() { return code.divide(output.sizes.back(), code.index(tile.width)); }

  void finishSums(ValueRange sums, ArrayRef<Values> rows, Value panel) {
    for (auto [r, row] : llvm::enumerate(rows))
      for (int64_t v = 0; v < tile.vectors; ++v) {
        Points points{row, row.size()};
        points.indices.push_back(
            code.add(code.multiply(panel, code.index(tile.width)), code.index(v * code.lanes)));
        code.store(
            code.evaluate(epilogue, yielded(epilogue), points, sums[r * tile.vectors + v])[0],
            output, points);
      }
  }

  /// Does what `finishSums` has left.
  void finish(const Values &batch, const Piece &piece) {
    Value size = output.sizes.back(), width = code.index(tile.width);
    Value column = code.multiply(piece.firstPanel, width);
    Value end = code.min(code.multiply(piece.endPanel, width), size);
    Value first = column, height = piece.height;
    if (finishesInRegisters) {
      Value rest = code.max(code.multiply(wholePanels(), width), column);
      first = code.select(code.isEqual(height, tileRows), rest, column);
      height = code.select(code.isLess(first, end), height, zero);
    }
    code.loop(zero, height, 1, code.delinearize(piece.row, rowSizes), [&](Value r, ValueRange row) {
      Value start = code.subtract(code.add(piece.offset, code.multiply(r, piece.pitch)), column);
      code.strip(joined(batch, row), size, first, end, {}, [&](const Points &points, ValueRange) {
        Value sums = b.create<vector::LoadOp>(code.vectorOf(element), stack,
                                              code.add(start, points.indices.back()));
        code.store(code.evaluate(epilogue, yielded(epilogue), points, sums)[0], output, points);
        return Values();
      });
      return code.successor(row, rowSizes);
    });
  }

  VectorCode &code;
  ImplicitLocOpBuilder &b;
  RegisterTile tile;
  linalg::GenericOp epilogue;
  Buffer output;
  SmallVector<Buffer> streams; ///< What the epilogue writes or reads row by row.
  Type element;                ///< Of the sums.
  /// After a short sum, the way through the stack would count. A copy of a small epilogue for each
  /// vector of a whole tile saves it.
  bool finishesInRegisters;
  int64_t cacheBytes, tileRows, rowPanels, stackPanels;
  Value zero, one;
  Values batchSizes, rowSizes;
  Value rowCount, isSingle, together, groups, blocks, isDeep, stack;
};

} // namespace

void emitMatmul(VectorCode &code, const Cpu &cpu, const Parts &stage) {
  Matmul matmul(code, cpu, stage);
  stage.rowLoops ? matmul.takeRows() : matmul.shareEvenly();
}

} // namespace quench::cpu
