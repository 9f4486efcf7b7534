#include "conversions/LinalgToGpu/Product.h"

#include "dialects/rt/Rt.h"

using namespace mlir;

namespace quench::grid {

Product::Product(GridCode &code, const Parts &parts)
    : code(code), main(parts.main), epilogue(parts.epilogue),
      sumType(getElementTypeOrSelf(main.getOutputs()[0])),
      leftBuffer(code.bufferOf(main.getInputs()[0])), panels(code.bufferOf(main.getInputs()[1])),
      output(code.bufferOf(epilogue.getOutputs()[0])) {
  size_t depthLoops = main.getNumReductionLoops(),
         batchLoops = panels.sizes.size() - depthLoops - 2;
  batchSizes = ValueRange(output.sizes).take_front(batchLoops);
  rowSizes = ValueRange(output.sizes).drop_front(batchLoops).drop_back();
  batches = code.product(batchSizes);
  rows = code.product(rowSizes);
  columns = output.sizes.back();
  depth = code.product(ValueRange(leftBuffer.sizes).take_back(depthLoops));
}

static Axis axisOf(const Buffer &buffer, size_t first, size_t end, Value extent) {
  return {ValueRange(buffer.sizes).slice(first, end - first),
          ValueRange(buffer.strides).slice(first, end - first), extent};
}

static bool isDense(const Axis &axis) { return isConstantIntValue(axis.strides.back(), 1); }

Operand Product::left(ValueRange batch) const {
  size_t firstDepth = batch.size() + rowSizes.size();
  Axis lines = axisOf(leftBuffer, batch.size(), firstDepth, rows);
  Axis along = axisOf(leftBuffer, firstDepth, leftBuffer.sizes.size(), depth);
  return {leftBuffer.flat, code.address(leftBuffer, batch), lines, along,
          isDense(along) || !isDense(lines)};
}

Operand Product::right(ValueRange batch) const {
  Axis lines{{panels.sizes[batch.size()], panels.sizes.back()},
             {panels.strides[batch.size()], panels.strides.back()},
             columns};
  Axis along = axisOf(panels, batch.size() + 1, panels.sizes.size() - 1, depth);
  return {panels.flat, code.address(panels, batch), lines, along,
          isDense(along) && !isDense(lines)};
}

Value Product::address(const Operand &operand, Value line, Value k) const {
  auto along = [&](Value start, const Axis &axis, Value position) {
    position = code.min(position, code.subtract(axis.extent, code.index(1)));
    return code.address({.offset = start, .strides = axis.strides},
                        code.delinearize(position, axis.sizes));
  };
  return along(along(operand.start, operand.lines, line), operand.depth, k);
}

void Product::finish(const Values &batch, Value row, Value column, Value sum) const {
  code.when(code.both(code.isLess(row, rows), code.isLess(column, columns)), [&] {
    Values indices = batch;
    indices.append(code.delinearize(row, rowSizes));
    indices.push_back(column);
    Value result = code.evaluateAt(epilogue, kernel::yielded(epilogue), indices, sum)[0];
    code.b.create<memref::StoreOp>(result, output.flat, code.address(output, indices));
  });
}

Value Product::hasFewRows() const {
  constexpr int64_t kFew = 8;
  int64_t least = 1;
  for (Value size : rowSizes)
    least *= getConstantIntValue(size).value_or(1);
  return code.isLess(least > kFew ? code.index(least) : rows, code.index(kFew + 1));
}

bool Product::isWrittenAlongRows() const {
  return !isConstantIntValue(output.strides.back(), 1) &&
         isConstantIntValue(output.strides.end()[-2], 1);
}

namespace {

/// A block takes one row against one panel, whose depth its threads share.
class FewRows : public Schedule {
public:
  explicit FewRows(const Product &product) : product(product), code(product.code) {
    grid = {product.batches, code.divideUp(product.columns, code.index(kColumns)), product.rows};
  }

  std::string name() const override { return "product_rows"; }
  int64_t threads() const override { return kColumns * kSlices; }
  Value pieces() override {
    return code.select(product.hasFewRows(), code.product(grid), code.index(0));
  }

  void emit() override {
    ImplicitLocOpBuilder &b = code.b;
    Type type = product.sumType;
    Value shared = code.viewed(code.shared(threads() * type.getIntOrFloatBitWidth() / 8), type);
    Value thread = code.thread();
    code.forPieces(code.product(grid), [&](Value piece) {
      Values at = code.delinearize(piece, grid),
             batch = code.delinearize(at[0], product.batchSizes);
      Operand left = product.left(batch), right = product.right(batch);
      Values own =
          code.delinearize(thread, {thread, code.index(right.isAlongDepth ? kSlices : kColumns)});
      Value slice = own[right.isAlongDepth], local = own[!right.isAlongDepth];
      Value first = code.multiply(at[1], code.index(kColumns));
      Value sum = sumOf(left, at[2], right, code.add(first, local), slice);
      b.create<memref::StoreOp>(sum, shared,
                                code.add(code.multiply(slice, code.index(kColumns)), local));
      code.barrier();
      code.when(code.isLess(thread, code.index(kColumns)), [&] {
        sum = b.create<memref::LoadOp>(shared, thread);
        for (int64_t other = 1; other < kSlices; ++other)
          sum = b.create<arith::AddFOp>(
              sum,
              b.create<memref::LoadOp>(shared, code.add(thread, code.index(other * kColumns))));
        product.finish(batch, at[2], code.add(first, thread), sum);
      });
      code.barrier();
    });
  }

private:
  /// Each thread keeps several loads in flight.
  static constexpr int64_t kColumns = rt::kGpuPanelWidth, kSlices = 16, kStepsAtOnce = 4;
  static constexpr int64_t kRunSteps = 512;

  Value sumOf(const Operand &left, Value row, const Operand &right, Value column, Value slice) {
    ImplicitLocOpBuilder &b = code.b;
    Value zero = b.create<arith::ConstantOp>(b.getZeroAttr(product.sumType));
    // It adds up runs of terms in one loop, as the two of sumInRuns would spill registers.
    Value span = code.index(kSlices * kRunSteps), stride = code.index(kSlices * kStepsAtOnce);
    bool isLong = getConstantIntValue(product.depth).value_or(INT64_MAX) > kSlices * kRunSteps;
    Values sums = code.loop(
        slice, product.depth, stride, Values(1 + isLong, zero), [&](Value first, ValueRange in) {
          Value sum = in[0];
          for (int64_t step = 0; step < kStepsAtOnce; ++step) {
            Value k = code.add(first, code.index(step * kSlices));
            Value inputs[] = {
                b.create<memref::LoadOp>(left.flat, product.address(left, row, k)),
                b.create<memref::LoadOp>(right.flat, product.address(right, column, k)), sum};
            Value next = code.inlined(*product.main.getBody(), kernel::yielded(product.main),
                                      [&](unsigned number) { return inputs[number]; })[0];
            sum = code.select(code.isLess(k, product.depth), next, sum);
          }
          if (!isLong)
            return Values{sum};
          Value endsRun = code.isLess(code.remainder(first, span), stride);
          Value total = b.create<arith::AddFOp>(in[1], sum);
          return Values{code.select(endsRun, zero, sum), code.select(endsRun, total, in[1])};
        });
    return isLong ? b.create<arith::AddFOp>(sums[0], sums[1]).getResult() : sums[0];
  }

  Product product;
  GridCode &code;
  Values grid;
};

} // namespace

Schedules scheduleContraction(GridCode &code, const Parts &parts, bool tf32) {
  Product product(code, parts);
  Schedules all;
  all.push_back(std::make_unique<FewRows>(product));
  for (bool isLarge : {false, true})
    all.push_back(scheduleTiles(product, isLarge, tf32));
  return all;
}

} // namespace quench::grid
