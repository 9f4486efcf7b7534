// Runs an elementwise stage in square blocks, if an input lies along another loop than the result.
// A block of that input is loaded as whole vectors and transposed, in place of a gather for each.
#include "conversions/LinalgToCpu/Schedules.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace quench::cpu {
namespace {

/// Each round interleaves the first half of the rows with the second.
Values transposed(VectorCode &code, Values rows) {
  int64_t half = code.lanes / 2;
  for (int64_t round = 1; round < code.lanes; round *= 2) {
    Values next;
    for (int64_t row = 0; row < code.lanes; ++row) {
      auto lanes = llvm::map_to_vector(llvm::seq(code.lanes), [&](int64_t lane) {
        return row % 2 * half + lane / 2 + lane % 2 * code.lanes;
      });
      next.push_back(code.b.create<vector::ShuffleOp>(rows[row / 2], rows[row / 2 + half], lanes));
    }
    rows = next;
  }
  return rows;
}

} // namespace

std::optional<Transposition> findTransposition(VectorCode &code, const Parts &stage) {
  // A guess costs a second copy of the body.
  constexpr size_t kMaxGuessedBody = 8;
  linalg::GenericOp op = stage.main;
  size_t last = op.getNumLoops() - 1;
  if (stage.rowLoops || code.lanes < 4 || last == 0)
    return std::nullopt;
  std::optional<Transposition> found;
  for (auto [number, input] : llvm::enumerate(op.getInputs())) {
    auto type = cast<MemRefType>(input.getType());
    SmallVector<int64_t> strides = type.getStridesAndOffset().first;
    size_t loop = llvm::find(strides, 1) - strides.begin();
    if (loop > last && ShapedType::isDynamic(strides[last - 1]) && op.getNumDpsInputs() == 1 &&
        op.getBody()->getOperations().size() <= kMaxGuessedBody)
      loop = last - 1;
    bool isFar = ShapedType::isDynamic(strides[last]) || std::abs(strides[last]) >= code.lanes;
    bool isLong = loop < last && (type.isDynamicDim(loop) || type.getDimSize(loop) >= code.lanes);
    if (!isFar || !isLong || (found && found->loop != loop))
      continue;
    Buffer buffer = code.bufferOf(input);
    Value suits = code.both(code.isEqual(buffer.strides[loop], 1),
                            code.isLess(code.index(code.lanes - 1), buffer.sizes[loop]));
    found = found.value_or(Transposition{loop, {}, suits});
    found->inputs.push_back(number);
    if (ShapedType::isDynamic(strides[last]))
      found->applies = code.both(found->applies, code.isLess(code.index(1), buffer.strides[last]));
  }
  return found;
}

void emitTransposing(VectorCode &code, const Parts &stage, const Transposition &how) {
  // So many of the input's rows are read side by side.
  constexpr int64_t kColumnsAtOnce = 128;
  linalg::GenericOp op = stage.main;
  ImplicitLocOpBuilder &b = code.b;
  auto outputs = llvm::map_to_vector(op.getOutputs(), [&](Value x) { return code.bufferOf(x); });
  Values grid = outputs[0].sizes;
  Value lanes = code.index(code.lanes), rows = grid[how.loop], columns = grid.back();
  Value atOnce = code.index(kColumnsAtOnce), one = code.index(1);
  grid[how.loop] = one;
  grid.back() = code.divideUp(columns, atOnce);
  auto blocks = llvm::map_to_vector(how.inputs, [&](unsigned number) {
    return code.allocateOnStack(op, code.lanes * code.lanes,
                                getElementTypeOrSelf(op->getOperand(number)));
  });

  // The last block moves back, to load nothing outside. Its first rows have been done.
  auto emitBlock = [&](Points points, Value row) {
    Value first = code.min(row, code.subtract(rows, lanes));
    for (auto [number, block] : llvm::zip_equal(how.inputs, blocks)) {
      Buffer input = code.bufferOf(op->getOperand(number));
      Values at = points.indices, lines;
      at[how.loop] = first;
      for (int64_t lane = 0; lane < code.lanes; ++lane) {
        at.back() = code.add(points.indices.back(), code.index(lane));
        if (points.mask)
          at.back() = code.min(at.back(), code.subtract(columns, one));
        lines.push_back(code.load(input.flat, code.address(input, at), one, nullptr));
      }
      for (auto [lane, line] : llvm::enumerate(transposed(code, lines)))
        b.create<vector::StoreOp>(line, block, code.index(static_cast<int64_t>(lane) * code.lanes));
    }
    code.loop(row, code.add(first, lanes), [&](Value own) {
      points.indices[how.loop] = own;
      Values given(op.getNumDpsInputs());
      for (auto [number, block] : llvm::zip_equal(how.inputs, blocks))
        given[number] =
            code.load(block, code.multiply(code.subtract(own, first), lanes), one, nullptr);
      Values results =
          code.evaluate(op, op.getBody()->getTerminator()->getOperands(), points, given);
      for (auto [result, output] : llvm::zip_equal(results, outputs))
        code.store(result, output, points);
    });
  };
  code.shareLines(
      code.product(grid), code.divideUp(rows, lanes), [&](Value line, Value begin, Value end) {
        Values outer = code.delinearize(line, grid);
        Value column = code.multiply(outer.pop_back_val(), atOnce);
        code.loop(begin, end, [&](Value block) {
          code.strip(outer, columns, column, code.min(code.add(column, atOnce), columns), {},
                     [&](const Points &points, ValueRange) {
                       emitBlock(points, code.multiply(block, lanes));
                       return Values();
                     });
        });
      });
}

} // namespace quench::cpu
