// Computes a contraction in tiles of sums that stay in vector registers for the whole depth.
//
// Each step loads one line of a packed panel and broadcasts one element of each row, so the left
// operand may have any strides: a convolution reads its windows in place. The finished tile passes
// through the stack to the epilogue.
#include "conversions/LinalgToCpu/Schedules.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace quench::cpu {
namespace {

/// Each row needs an address register.
constexpr int64_t kMostRows = 8;
/// This many independent sums hide the latency of two FMA units.
constexpr int64_t kSumsInFlight = 8;
/// A block of row tiles stays in the second-level cache while every panel passes over it.
constexpr int64_t kTilesPerBlock = 20;

class RegisterTiles {
public:
  RegisterTiles(VectorCode &code, const Cpu &cpu, linalg::GenericOp product,
                linalg::GenericOp epilogue)
      : code(code), b(code.b), epilogue(epilogue), left(code.bufferOf(product.getInputs()[0])),
        panels(code.bufferOf(product.getInputs()[1])),
        output(code.bufferOf(epilogue.getOutputs()[0])), element(getElementTypeOrSelf(left.flat)),
        width(getConstantIntValue(panels.sizes.back()).value()), vectors(width / code.lanes) {
    size_t depthLoops = product.getNumReductionLoops(),
           batchLoops = panels.sizes.size() - depthLoops - 2;
    batchSizes = ValueRange(output.sizes).take_front(batchLoops);
    rowSizes = ValueRange(output.sizes).drop_front(batchLoops).drop_back();
    depthSizes = ValueRange(left.sizes).take_back(depthLoops);
    rowCount = code.product(rowSizes);
    panelCount = panels.sizes[batchLoops];

    tileRows = std::min((cpu.vectorRegisters - vectors - 1) / vectors, kMostRows);
    if (std::optional<int64_t> rows = getConstantIntValue(rowCount); rows > 0)
      tileRows = llvm::divideCeilSigned(*rows, llvm::divideCeilSigned(*rows, tileRows));
    rowPanels = std::min(llvm::divideCeilSigned(kSumsInFlight, vectors),
                         std::max<int64_t>(getConstantIntValue(panelCount).value_or(INT64_MAX), 1));
  }

  void emit() {
    stack = b.create<memref::AllocaOp>(
        MemRefType::get(std::max(tileRows, rowPanels) * width, element), b.getI64IntegerAttr(64));
    // A single row is bound by memory, and takes several panels at once to keep enough sums going.
    Value one = code.index(1);
    Value isSingle = b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, rowCount, one);
    Value together = b.createOrFold<arith::SelectOp>(isSingle, code.index(rowPanels), one);
    Value tiles = code.divideUp(rowCount, code.index(tileRows));
    Value blocks = code.divideUp(tiles, code.index(kTilesPerBlock));
    Value perBlock = code.divideUp(tiles, code.max(blocks, one));
    Values grid{code.product(batchSizes), blocks, code.divideUp(panelCount, together), perBlock};

    auto [first, last] = code.share(code.product(grid));
    code.loop(first, last, [&](Value position) {
      Values at = code.delinearize(position, grid), batch = code.delinearize(at[0], batchSizes);
      Value row =
          code.multiply(code.add(code.multiply(at[1], perBlock), at[3]), code.index(tileRows));
      Value panel = code.multiply(at[2], together);
      code.choose(
          isSingle, [&] { return multiply(batch, row, 1, panel, rowPanels); },
          [&] { return multiply(batch, row, tileRows, panel, 1); });
      finish(batch, row, code.multiply(panel, code.index(width)),
             code.multiply(together, code.index(width)));
    });
  }

private:
  Values rowIndices(const Values &batch, Value row) {
    Values indices = batch;
    indices.append(code.delinearize(row, rowSizes));
    return indices;
  }

  /// Past the last row or panel, a tile computes the last again, and `finish` ignores that.
  Value clamped(Value first, int64_t offset, Value count) {
    return code.min(code.add(first, code.index(offset)), code.subtract(count, code.index(1)));
  }

  Values multiply(const Values &batch, Value row, int64_t rows, Value panel, int64_t panelsAtOnce) {
    Values rowStarts, lineStarts;
    for (int64_t r = 0; r < rows; ++r)
      rowStarts.push_back(code.address(left, rowIndices(batch, clamped(row, r, rowCount))));
    for (int64_t p = 0; p < panelsAtOnce; ++p) {
      Values indices = batch;
      indices.push_back(clamped(panel, p, panelCount));
      Value start = code.address(panels, indices);
      for (int64_t v = 0; v < vectors; ++v)
        lineStarts.push_back(code.add(start, code.index(v * code.lanes)));
    }
    Buffer alongLeft{.offset = code.index(0),
                     .strides = ValueRange(left.strides).take_back(depthSizes.size())};
    Buffer alongPanel{.offset = code.index(0),
                      .strides = ValueRange(panels.strides).drop_front(batch.size() + 1)};

    VectorType type = code.vectorOf(element);
    Values zeros(rows * lineStarts.size(), b.create<arith::ConstantOp>(b.getZeroAttr(type)));
    // The innermost loop carries its two places, as LLVM would leave a multiplication for each.
    auto step = [&](Value inPanel, ValueRange carried) {
      Value inLeft = carried.front();
      Values line, next{code.add(inLeft, alongLeft.strides.back())};
      for (Value start : lineStarts)
        line.push_back(b.create<vector::LoadOp>(type, panels.flat, code.add(start, inPanel)));
      for (Value start : rowStarts) {
        Value factor = code.spread(b.create<memref::LoadOp>(left.flat, code.add(start, inLeft)));
        for (Value weights : line)
          next.push_back(b.create<vector::FMAOp>(factor, weights, carried[next.size()]));
      }
      return next;
    };
    Values sums =
        code.nest(ValueRange(depthSizes).drop_back(), {}, zeros,
                  [&](const Values &outer, ValueRange earlier) {
                    Value begin = code.address(alongPanel, outer);
                    Value end =
                        code.add(begin, code.multiply(depthSizes.back(), code.index(width)));
                    Values carried{code.address(alongLeft, outer)};
                    llvm::append_range(carried, earlier);
                    return Values(llvm::drop_begin(code.loop(begin, end, width, carried, step)));
                  });
    for (auto [number, sum] : llvm::enumerate(sums))
      b.create<vector::StoreOp>(sum, stack, code.index(static_cast<int64_t>(number) * code.lanes));
    return {};
  }

  void finish(const Values &batch, Value row, Value column, Value columns) {
    Value size = output.sizes.back(), end = code.min(code.add(column, columns), size);
    code.loop(
        code.index(0), code.min(code.subtract(rowCount, row), code.index(tileRows)), [&](Value r) {
          Value start = code.subtract(code.multiply(r, columns), column);
          code.strip(rowIndices(batch, code.add(row, r)), size, column, end, {},
                     [&](const Points &points, ValueRange) {
                       Value sums = b.create<vector::LoadOp>(
                           code.vectorOf(element), stack, code.add(start, points.indices.back()));
                       code.store(code.evaluate(epilogue, yielded(epilogue), points, sums), output,
                                  points);
                       return Values();
                     });
        });
  }

  VectorCode &code;
  ImplicitLocOpBuilder &b;
  linalg::GenericOp epilogue;
  Buffer left, panels, output;
  Type element;
  int64_t width, vectors; ///< Of a panel, in elements and in vectors.
  int64_t tileRows, rowPanels;
  Values batchSizes, rowSizes, depthSizes;
  Value rowCount, panelCount, stack;
};

} // namespace

void emitContraction(VectorCode &code, const Cpu &cpu, linalg::GenericOp product,
                     linalg::GenericOp epilogue) {
  RegisterTiles(code, cpu, product, epilogue).emit();
}

} // namespace quench::cpu
