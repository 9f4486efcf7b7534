// Computes a matmul in tiles of sums that stay in vector registers.
//
// Each step loads one line of a packed panel and broadcasts one element of each row, so the left
// operand may have any strides: a convolution reads its windows in place. A block of panels stays
// in the second-level cache while the rows pass over it, and the next block is fetched meanwhile.
// Finished tiles pass through the stack to the epilogue. A long sum of floats is added up there
// too, run by run, as a single running sum would lose the digits of its later terms.
#include "conversions/LinalgToCpu/MatmulStep.h"
#include "conversions/LinalgToCpu/Schedules.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace quench::cpu {
namespace {

/// Each row needs an address register.
constexpr int64_t kMaxRows = 8;
/// This many independent sums hide the latency of two FMA units.
constexpr int64_t kSumsInFlight = 8;
/// The epilogue takes this many panels at once, and so seldom has to find a row's addresses.
constexpr int64_t kPanelsPerEpilogue = 8;
/// With fewer units of work than this, or than two for each part, the parts share the columns.
constexpr int64_t kMinUnits = 16;
/// The steps in a run of a long sum, and the most in a sum that is not cut into runs.
constexpr int64_t kRunSteps = 512, kMaxUncutSteps = 2 * kRunSteps;
constexpr int64_t kCacheLineBits = 512;
/// The sizes of a block of panels and of a band of rows, against that of the second-level cache.
constexpr int64_t kBlocksPerCache = 4, kCachesPerBand = 4;

class RegisterTiles {
public:
  RegisterTiles(VectorCode &code, const Cpu &cpu, linalg::GenericOp matmul,
                linalg::GenericOp epilogue)
      : code(code), b(code.b), epilogue(epilogue), left(code.bufferOf(matmul.getInputs()[0])),
        panels(code.bufferOf(matmul.getInputs()[1])),
        output(code.bufferOf(epilogue.getOutputs()[0])),
        element(getElementTypeOrSelf(matmul.getOutputs()[0])), step(code, cpu, element),
        cacheElements(cpu.cacheBytes * 8 / element.getIntOrFloatBitWidth()) {
    size_t loopsOfK = matmul.getNumReductionLoops();
    if (step.termsPerLane > 1) { // The last loop is within a step.
      --loopsOfK;
      for (Values *list : {&left.sizes, &left.strides, &panels.sizes, &panels.strides})
        list->pop_back();
    }
    packedWidth = getConstantIntValue(panels.sizes.back()).value();
    width =
        std::min(packedWidth, cpu.panelWidth(element.getIntOrFloatBitWidth() / 8, std::nullopt));
    vectors = width / code.lanes;
    size_t batchLoops = panels.sizes.size() - loopsOfK - 2;
    batchSizes = ValueRange(output.sizes).take_front(batchLoops);
    rowSizes = ValueRange(output.sizes).drop_front(batchLoops).drop_back();
    sizesOfK = ValueRange(left.sizes).take_back(loopsOfK);
    rowCount = code.product(rowSizes);
    panelCount = width == packedWidth ? panels.sizes[batchLoops]
                                      : code.divideUp(output.sizes.back(), code.index(width));
    panelLength = code.multiply(code.product(sizesOfK), code.index(width));

    tileRows = std::min((cpu.vectorRegisters - step.registersFor(vectors)) / vectors, kMaxRows);
    if (std::optional<int64_t> rows = getConstantIntValue(rowCount); rows > 0)
      tileRows = llvm::divideCeilSigned(*rows, llvm::divideCeilSigned(*rows, tileRows));
    rowPanels = std::min(llvm::divideCeilSigned(kSumsInFlight, vectors),
                         std::max<int64_t>(getConstantIntValue(panelCount).value_or(INT64_MAX), 1));
    stackPanels = llvm::divideCeilSigned(kPanelsPerEpilogue, rowPanels) * rowPanels;

    for (Value operand : llvm::reverse(epilogue->getOperands().drop_front())) {
      Buffer buffer = operand == epilogue.getOutputs()[0] ? output : code.bufferOf(operand);
      if (streams.size() < 2 && isConstantIntValue(buffer.strides.back(), 1) &&
          !isConstantIntValue(buffer.strides.end()[-2], 0))
        streams.push_back(buffer);
    }
  }

  void emit() {
    auto entry = OpBuilder::atBlockBegin(&epilogue->getParentOfType<func::FuncOp>().front());
    stack = entry.create<memref::AllocaOp>(b.getLoc(),
                                           MemRefType::get(tileRows * stackPanels * width, element),
                                           b.getI64IntegerAttr(64));
    // A single row is bound by memory, and takes several panels at once to keep enough sums going.
    Value one = code.index(1), batches = code.product(batchSizes);
    isSingle = code.isEqual(rowCount, 1);
    together = code.select(isSingle, code.index(rowPanels), one);
    tiles = code.divideUp(rowCount, code.index(tileRows));
    Value groups = code.divideUp(panelCount, together);

    // Weights that fit are one block. A thread then keeps its rows from one layer to the next.
    Value weights = code.multiply(panelCount, panelLength);
    Value blocks = code.select(code.isLess(weights, code.index(cacheElements / 2)), one,
                               code.divideUp(weights, code.index(cacheElements / kBlocksPerCache)));
    Value isFlat =
        code.isLess(code.product({batches, tiles, blocks}),
                    code.max(code.add(code.own.parts, code.own.parts), code.index(kMinUnits)));
    blocks = code.select(
        isFlat, code.multiply(code.divideUp(blocks, code.own.parts), code.own.parts), blocks);
    blocks = code.min(blocks, groups);
    // A band of rows stays in the last cache while all blocks pass over it.
    Value bands = code.max(code.divideUp(code.multiply(rowCount, sizesOfK.back()),
                                         code.index(kCachesPerBand * cacheElements)),
                           one);
    bands = code.min(bands, code.max(tiles, one));

    Values grid{batches, bands, blocks};
    Value perBand = code.divideUp(tiles, bands);
    code.shareLines(code.product(grid), perBand, [&](Value line, Value begin, Value end) {
      Values at = code.delinearize(line, grid);
      auto panelAt = [&](Value block) {
        return code.multiply(code.divide(code.multiply(block, groups), blocks), together);
      };
      Block block{code.delinearize(at[0], batchSizes), panelAt(at[2]),
                  code.min(panelAt(code.add(at[2], one)), panelCount)};
      Value length = code.multiply(code.subtract(block.end, block.begin), panelLength);
      block.fetchStep = code.divideUp(code.index(width * step.termsPerLane),
                                      code.max(code.subtract(end, begin), one));
      Value fetched = code.multiply(code.divide(length, code.index(width)), block.fetchStep);
      Value next = panelStart(block, block.end), first = code.multiply(at[1], perBand);
      code.loop(begin, code.min(end, code.subtract(tiles, first)), [&](Value tile) {
        emitRows(block, code.add(first, tile),
                 code.add(next, code.multiply(code.subtract(tile, begin), fetched)));
      });
    });
  }

private:
  struct Block {
    Values batch;
    Value begin, end; ///< Its panels.
    Value fetchStep;  ///< How much of the next block to fetch for each line of a panel.
  };

  Values rowIndices(const Values &batch, Value row) {
    Values indices = batch;
    indices.append(code.delinearize(row, rowSizes));
    return indices;
  }

  Value panelStart(const Block &block, Value panel) {
    Values indices = block.batch;
    Value perPacked = code.index(packedWidth / width);
    indices.push_back(code.divide(panel, perPacked));
    return code.add(
        code.address(panels, indices),
        code.multiply(code.remainder(panel, perPacked), code.index(width * step.termsPerLane)));
  }

  /// Past the last row or panel, a tile computes the last again, and `finish` ignores that.
  Value clamped(Value first, int64_t offset, Value count) {
    return code.min(code.add(first, code.index(offset)), code.subtract(count, code.index(1)));
  }

  /// One tile's rows against the whole block. Tiles differ in height by at most one, so with a
  /// second, lower kind of tile hardly any row is computed in vain.
  void emitRows(const Block &block, Value tile, Value fetch) {
    Value least = code.divide(rowCount, code.max(tiles, code.index(1)));
    Value taller = code.subtract(rowCount, code.multiply(least, tiles));
    Value row = code.add(code.multiply(tile, least), code.min(tile, taller));
    Value height =
        getConstantIntValue(taller) == 0
            ? least
            : code.add(least, code.select(code.isLess(tile, taller), code.index(1), code.index(0)));
    Values rows, streamRows;
    for (int64_t r = 0; r < tileRows; ++r) {
      Values indices = rowIndices(block.batch, clamped(row, r, rowCount));
      rows.push_back(code.address(left, indices));
      for (const Buffer &buffer : streams)
        streamRows.push_back(code.address(buffer, indices));
    }

    code.loop(block.begin, block.end, stackPanels, fetch, [&](Value first, ValueRange fetching) {
      Value last = code.min(code.add(first, code.index(stackPanels)), block.end);
      auto sweep = [&](int64_t count, int64_t atOnce) {
        return code.loop(first, last, atOnce, fetching, [&](Value panel, ValueRange in) {
          if (count > 1)
            prefetchForEpilogue(ValueRange(streamRows).take_front(count * streams.size()), panel);
          Value offset = code.multiply(code.subtract(panel, first), code.index(width));
          return multiply(block, ValueRange(rows).take_front(count), panel, atOnce, in[0], offset);
        });
      };
      Values fetched = code.choose(
          isSingle, [&] { return sweep(1, rowPanels); },
          [&] {
            return code.choose(
                code.isEqual(tileRows == 1 ? code.index(1) : height, tileRows),
                [&] { return sweep(tileRows, 1); }, [&] { return sweep(tileRows - 1, 1); });
          });
      finish(block.batch, row, height, code.multiply(first, code.index(width)),
             code.multiply(last, code.index(width)));
      return fetched;
    });
  }

  /// The epilogue would otherwise wait for memory while the multipliers stand idle.
  void prefetchForEpilogue(ValueRange rowStarts, Value panel) {
    Value column = code.multiply(panel, code.index(width));
    for (auto [number, start] : llvm::enumerate(rowStarts)) {
      size_t stream = number % streams.size();
      Value flat = streams[stream].flat;
      int64_t perLine = kCacheLineBits / getElementTypeOrSelf(flat).getIntOrFloatBitWidth();
      for (int64_t offset = 0; offset < width; offset += perLine)
        b.create<memref::PrefetchOp>(flat, code.add(code.add(start, code.index(offset)), column),
                                     /*isWrite=*/flat == output.flat, /*localityHint=*/3,
                                     /*isDataCache=*/true);
    }
  }

  /// Leaves the sums at this offset of the stack's rows, and gives the next offset to fetch.
  Values multiply(const Block &block, ValueRange rows, Value panel, int64_t panelsAtOnce,
                  Value fetch, Value offset) {
    Values lineStarts;
    for (int64_t p = 0; p < panelsAtOnce; ++p) {
      Value start = panelStart(block, clamped(panel, p, panelCount));
      for (int64_t v = 0; v < vectors; ++v)
        lineStarts.push_back(code.add(start, code.index(v * code.lanes * step.termsPerLane)));
    }
    Buffer alongLeft{.offset = code.index(0),
                     .strides = ValueRange(left.strides).take_back(sizesOfK.size())};
    Buffer alongPanel{.offset = code.index(0),
                      .strides = ValueRange(panels.strides).drop_front(block.batch.size() + 1)};
    int64_t unrolled = rows.size() == 1 ? 1 : stepsAtOnce(),
            lineLength = packedWidth * step.termsPerLane;

    // The innermost loop carries its offsets, as LLVM would leave a multiplication for each.
    VectorType type = code.vectorOf(element);
    auto steps = [&](Value inPanel, ValueRange carried) {
      Values next = carried;
      Value &inLeft = next[0], &fetching = next[1];
      if (rows.size() > 1) {
        b.create<memref::PrefetchOp>(panels.flat, fetching, /*isWrite=*/false, /*localityHint=*/2,
                                     /*isDataCache=*/true);
        fetching = code.add(fetching, code.multiply(block.fetchStep, code.index(unrolled)));
      }
      for (int64_t done = 0; done < unrolled; ++done) {
        SmallVector<Values> line;
        for (Value start : lineStarts)
          line.push_back(step.weights(panels.flat, code.add(start, inPanel)));
        Value *sum = next.begin() + 2;
        for (Value start : rows) {
          Values factor = step.factor(left.flat, code.add(start, inLeft));
          for (const Values &weights : line) {
            *sum = step.added(*sum, factor, weights);
            ++sum;
          }
        }
        inLeft = code.add(inLeft, alongLeft.strides.back());
        inPanel = code.add(inPanel, code.index(lineLength));
      }
      return next;
    };
    // Takes and gives the offset to fetch and the sums.
    auto run = [&](const Values &outer, Value first, Value count, ValueRange earlier) {
      Value begin =
          code.add(code.address(alongPanel, outer), code.multiply(first, code.index(lineLength)));
      Value end = code.add(begin, code.multiply(count, code.index(lineLength)));
      Values carried{
          code.add(code.address(alongLeft, outer), code.multiply(first, alongLeft.strides.back()))};
      llvm::append_range(carried, earlier);
      return Values(llvm::drop_begin(code.loop(begin, end, lineLength * unrolled, carried, steps)));
    };
    Values start{fetch}, offsets;
    for (int64_t row = 0; row < std::ssize(rows); ++row)
      for (int64_t v = 0; v < std::ssize(lineStarts); ++v) {
        start.push_back(b.create<arith::ConstantOp>(b.getZeroAttr(type)));
        offsets.push_back(code.add(offset, code.index(row * stackPanels * width + v * code.lanes)));
      }
    if (isa<FloatType>(element) &&
        getConstantIntValue(code.product(sizesOfK)).value_or(INT64_MAX) > kMaxUncutSteps)
      return {sumInRuns(start, offsets, llvm::alignTo(kRunSteps, unrolled), run)};
    Values results = code.nest(ValueRange(sizesOfK).drop_back(), {}, start,
                               [&](const Values &outer, ValueRange earlier) {
                                 return run(outer, code.index(0), sizesOfK.back(), earlier);
                               });
    for (auto [sum, at] : llvm::zip_equal(ValueRange(results).drop_front(), offsets))
      b.create<vector::StoreOp>(sum, stack, at);
    return {results.front()};
  }

  /// Adds the sums to the stack, and starts them anew, whenever `length` steps have been made. The
  /// loops carry the steps in the registers and those on the stack, then what `run` does.
  Value sumInRuns(const Values &start, const Values &offsets, int64_t length,
                  function_ref<Values(const Values &, Value, Value, ValueRange)> run) {
    auto flush = [&](ValueRange carried) {
      Values sums = carried.drop_front(3);
      Values totals = code.choose(
          code.isEqual(carried[1], 0), [&] { return sums; },
          [&] {
            Values added;
            for (auto [sum, at] : llvm::zip_equal(sums, offsets))
              added.push_back(
                  b.create<arith::AddFOp>(sum, b.create<vector::LoadOp>(sum.getType(), stack, at)));
            return added;
          });
      for (auto [total, at] : llvm::zip_equal(totals, offsets))
        b.create<vector::StoreOp>(total, stack, at);
    };
    auto advance = [&](const Values &outer, Value first, Value count, ValueRange carried) {
      Values next = code.choose(
          code.isLess(carried[0], code.index(length)), [&] { return Values(carried); },
          [&] {
            flush(carried);
            Values anew{code.index(0), code.add(carried[0], carried[1]), carried[2]};
            llvm::append_range(anew, llvm::drop_begin(start));
            return anew;
          });
      Values after{code.add(next[0], count), next[1]};
      llvm::append_range(after, run(outer, first, count, ValueRange(next).drop_front(2)));
      return after;
    };
    Value line = sizesOfK.back(), zero = code.index(0);
    Values carried{zero, zero};
    llvm::append_range(carried, start);
    carried = code.nest(
        ValueRange(sizesOfK).drop_back(), {}, carried, [&](const Values &outer, ValueRange in) {
          if (getConstantIntValue(line).value_or(INT64_MAX) <= length)
            return advance(outer, zero, line, in);
          return code.loop(zero, line, length, in, [&](Value first, ValueRange earlier) {
            return advance(outer, first, code.min(code.subtract(line, first), code.index(length)),
                           earlier);
          });
        });
    flush(carried);
    return carried[2];
  }

  int64_t stepsAtOnce() const {
    int64_t innermost = getConstantIntValue(sizesOfK.back()).value_or(1);
    for (int64_t steps : {4, 3, 2, 5, 7})
      if (innermost % steps == 0)
        return steps;
    return 1;
  }

  void finish(const Values &batch, Value row, Value height, Value column, Value end) {
    Value size = output.sizes.back();
    end = code.min(end, size);
    code.loop(code.index(0), height, [&](Value r) {
      Value start = code.subtract(code.multiply(r, code.index(stackPanels * width)), column);
      code.strip(rowIndices(batch, code.add(row, r)), size, column, end, {},
                 [&](const Points &points, ValueRange) {
                   Value sums = b.create<vector::LoadOp>(code.vectorOf(element), stack,
                                                         code.add(start, points.indices.back()));
                   code.store(code.evaluate(epilogue, yielded(epilogue), points, sums)[0], output,
                              points);
                   return Values();
                 });
    });
  }

  VectorCode &code;
  ImplicitLocOpBuilder &b;
  linalg::GenericOp epilogue;
  Buffer left, panels, output;
  SmallVector<Buffer> streams; ///< What the epilogue writes or reads row by row.
  Type element;                ///< Of the sums.
  MatmulStep step;
  int64_t packedWidth; ///< Panels that were packed for a wider CPU are read as several narrow ones.
  int64_t width, vectors; ///< Of a panel, in elements and in vectors.
  int64_t cacheElements, tileRows, rowPanels, stackPanels;
  Values batchSizes, rowSizes, sizesOfK;
  Value rowCount, panelCount, panelLength, tiles, isSingle, together, stack;
};

} // namespace

void emitMatmul(VectorCode &code, const Cpu &cpu, const Parts &stage) {
  RegisterTiles(code, cpu, stage.main, stage.epilogue).emit();
}

} // namespace quench::cpu
