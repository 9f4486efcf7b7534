#include "conversions/LinalgToGpu/Matmul.h"

#include "conversions/LinalgToGpu/Points.h"

using namespace mlir;

namespace quench::grid {

static Axis axisOf(const View &view, size_t first, size_t end, Value extent) {
  return {ValueRange(view.sizes).slice(first, end - first),
          ValueRange(view.strides).slice(first, end - first), extent};
}

static bool isDense(const Axis &axis) { return isConstantIntValue(axis.strides.back(), 1); }

Matmul::Matmul(GridCode &code, Stages stages)
    : code(code), main(stages[0].main), epilogue(stages[0].epilogue),
      sumType(getElementTypeOrSelf(main.getOutputs()[0])), later(stages.drop_front()),
      output(code.viewOf(epilogue.getOutputs()[0])) {
  View left = code.viewOf(main.getInputs()[0]), panels = code.viewOf(main.getInputs()[1]);
  size_t loopsOfK = main.getNumReductionLoops(), batch = panels.sizes.size() - loopsOfK - 2;
  batchSizes = ValueRange(output.sizes).take_front(batch);
  rowSizes = ValueRange(output.sizes).drop_front(batch).drop_back();
  batches = code.product(batchSizes);
  rows = code.product(rowSizes);
  columns = output.sizes.back();
  sizeK = code.product(ValueRange(left.sizes).take_back(loopsOfK));

  Axis lines = axisOf(left, batch, batch + rowSizes.size(), rows);
  Axis along = axisOf(left, batch + rowSizes.size(), left.sizes.size(), sizeK);
  operands[Left] = {left, lines, along, isDense(along) || !isDense(lines)};
  lines = {{panels.sizes[batch], panels.sizes.back()},
           {panels.strides[batch], panels.strides.back()},
           columns};
  along = axisOf(panels, batch + 1, panels.sizes.size() - 1, sizeK);
  operands[Right] = {panels, lines, along, isDense(along) && !isDense(lines)};
}

Value Matmul::hasAtMostRows(int64_t limit) const {
  int64_t least = 1;
  for (Value size : rowSizes)
    least *= getConstantIntValue(size).value_or(1);
  return code.isLess(least > limit ? code.index(least) : rows, limit + 1);
}

Value Matmul::hasVectors(Side side) const {
  const Operand &operand = operands[side];
  const Axis &along = operand.isAlongK ? operand.k : operand.lines;
  const Axis &other = operand.isAlongK ? operand.lines : operand.k;
  Values multiples{code.startOf(operand.view), operand.view.offset};
  if (!getConstantIntValue(along.extent))
    multiples.push_back(along.extent);
  if (along.sizes.size() > 1)
    multiples.push_back(along.sizes.back());
  llvm::append_range(multiples, ValueRange(operand.view.strides).take_front(batchSizes.size()));
  llvm::append_range(multiples, llvm::drop_end(along.strides));
  llvm::append_range(multiples, other.strides);
  return code.both(code.isEqual(along.strides.back(), 1),
                   code.areMultiples(multiples, operand.vectorWidth()));
}

Value Matmul::pointer(Side side, const Values &batch, Value line, Value k) const {
  const Operand &operand = operands[side];
  auto along = [&](Value start, const Axis &axis, Value position) {
    return code.address({.offset = start, .strides = axis.strides},
                        code.delinearize(position, axis.sizes));
  };
  return code.pointer(operand.view,
                      code.add(along(code.address(operand.view, batch), operand.lines, line),
                               along(code.index(0), operand.k, k)));
}

Values Matmul::indicesOf(const Values &batch, Value row, Value column) const {
  Values indices = batch;
  indices.append(code.delinearize(row, rowSizes));
  indices.push_back(column);
  return indices;
}

bool Matmul::isWrittenAlongRows() const {
  return !isConstantIntValue(output.strides.back(), 1) &&
         isConstantIntValue(output.strides.end()[-2], 1);
}

void Matmul::follow(Value batch, Value row, Value column, int64_t height, Value width,
                    int64_t threads) const {
  if (later.empty())
    return;
  Value group = code.index(main->getParentOfType<kernel::StageOp>().getRowColumnsAttr().getInt());
  Value groups = code.divide(columns, group), first = code.divide(column, group);
  Values sizes{code.min(code.index(height), code.subtract(rows, row)),
               code.min(code.divide(width, group), code.subtract(groups, first))};
  code.barrier();
  code.loop(code.thread(), code.product(sizes), code.index(threads), [&](Value point) {
    Values at = code.delinearize(point, sizes);
    Value line = code.add(code.multiply(batch, rows), code.add(row, at[0]));
    Value position = code.add(code.multiply(line, groups), code.add(first, at[1]));
    for (const Parts &stage : later) {
      Points points(code, stage.main, /*usesVectors=*/false);
      Values indices = points.indicesAt({}, position);
      points.store(points.evaluate(indices), indices);
    }
  });
}

/// From the largest.
static std::vector<Tile> tilesFor(Type factors, Type sums) {
  if (!factors && sums.isF64())
    return {{Tile::Plain, 64, 64, 16, 3}};
  if (!factors)
    return {{Tile::Plain, 128, 128, 16, 3, 70},
            {Tile::Plain, 128, 64, 16, 3, 65},
            {Tile::Plain, 64, 64, 16, 4, 0, 2}};
  if (factors.isTF32())
    return {{Tile::Tensor, 128, 128, 32, 3, 60}, {Tile::Tensor, 64, 64, 32, 4, 0, 2}};
  return {{Tile::WarpGroups, 128, 256, 64, 4, 65},
          {Tile::WarpGroups, 128, 64, 64, 4, 50},
          {Tile::Tensor, 128, 128, 64, 3, 60},
          {Tile::Tensor, 64, 64, 64, 4, 0, 2}};
}

/// Warp groups must be asked for until a GPU has confirmed how wgmma reads a slab.
static void tune(std::vector<Tile> &tiles, const Tuning &tuning) {
  if (!tuning.warpGroups || tuning.synchronous || tuning.rows == 64)
    llvm::erase_if(tiles, [](const Tile &tile) { return tile.cores == Tile::WarpGroups; });
  tiles.back().splits = tuning.splits;
  if (tuning.rows) { // One tile in place of the larger ones, for the cores of the largest.
    Tile &usual = tiles.front();
    tiles = {{usual.cores, tuning.rows, tuning.columns ? tuning.columns : tuning.rows,
              tuning.k && usual.cores == Tile::Plain ? tuning.k : usual.k,
              tuning.stages ? tuning.stages : usual.stages, /*minUse=*/1,
              tuning.blocks ? tuning.blocks : 1},
             tiles.back()};
  }
  if (tuning.synchronous)
    for (Tile &tile : tiles) {
      tile.isSynchronous = true;
      tile.stages = 2;
      tile.splits = tile.minBlocks = 1;
    }
}

Forms matmulForms(const Parts &matmul, bool tf32, const Tuning &tuning) {
  linalg::GenericOp main = matmul.main;
  Type factors, sums = getElementTypeOrSelf(main.getOutputs()[0]);
  if (std::optional<Type> narrow = matmul.op.getFactors())
    factors = *narrow;
  else if (tf32 && sums.isF32())
    factors = FloatTF32Type::get(sums.getContext());
  std::vector<Tile> tiles = tilesFor(factors, sums);
  tune(tiles, tuning);
  Forms forms{fewRowsForm()};
  for (const Tile &tile : tiles)
    forms.push_back(tileForm(tile, factors, /*isNarrow=*/true));
  forms.push_back(tileForm(tiles.back(), factors, /*isNarrow=*/false));
  return forms;
}

} // namespace quench::grid
