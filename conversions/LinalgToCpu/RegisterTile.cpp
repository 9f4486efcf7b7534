#include "conversions/LinalgToCpu/RegisterTile.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace quench::cpu {

/// Each row needs an address register.
constexpr int64_t kMaxRows = 8;
/// The terms in a run of a long sum, and the most in a sum that is not cut into runs.
constexpr int64_t kRunTerms = 512, kMaxUncutTerms = 2 * kRunTerms;

RegisterTile::RegisterTile(VectorCode &code, const Cpu &cpu, const kernel::Parts &stage)
    : code(code), b(code.b), step(code, cpu, stage) {
  linalg::GenericOp op = stage.main;
  Type element = stage.neutral.getType();
  left = code.bufferOf(op.getInputs()[0]);
  right = code.bufferOf(op.getInputs()[1]);
  if (op.getNumDpsInputs() > 2)
    scales = code.bufferOf(op.getInputs()[2]);
  size_t loopsOfK = op.getNumReductionLoops() - element.isInteger();
  if (step.encoding || element.isInteger()) // The last dimension is within a step.
    right.sizes.pop_back();
  termStride = left.strides.back();
  leftStep = code.multiply(termStride, code.index(step.terms));
  if (element.isInteger()) {
    left.sizes.pop_back();
    left.strides.pop_back();
    leftStep = left.strides.back();
  }
  batchLoops = right.sizes.size() - loopsOfK - 2;
  sizesOfK = ValueRange(right.sizes).drop_back().take_back(loopsOfK);
  stepLength = right.strides[batchLoops + loopsOfK];
  packedWidth = getConstantIntValue(right.sizes.back()).value();
  width = std::min(packedWidth, cpu.panelWidth(element.getIntOrFloatBitWidth() / 8, std::nullopt));
  vectors = width / code.lanes;
  stepBytes = width * step.perColumn * getElementTypeOrSelf(right.flat).getIntOrFloatBitWidth() / 8;
  maxRows = std::min(step.maxRows(vectors), kMaxRows);
  Value columns = code.bufferOf(stage.op.getLast().getOutputs()[0]).sizes.back();
  panelCount =
      width == packedWidth ? right.sizes[batchLoops] : code.divideUp(columns, code.index(width));

  std::optional<int64_t> steps = getConstantIntValue(sizesOfK.back());
  int64_t runTerms = element.isInteger() ? 4 * kRunTerms : kRunTerms;
  int64_t uncutTerms = runTerms * (kMaxUncutTerms / kRunTerms);
  if (step.takesBf16 || scales ||
      (step.encoding && getConstantIntValue(left.sizes.back()) != steps.value() * step.terms)) {
    uncutTerms = runTerms = copies.emplace(code, stage.op, step, left, maxRows).runTerms;
    termStride = code.index(1);
    leftStep = code.index(step.terms);
  }
  for (int64_t count : {7, 5, 2, 3, 4})
    if (steps.value_or(1) % count == 0)
      stepsAtOnce = scales ? kernel::kGroupTerms / step.terms / 2 : count;
  areRowsDense =
      !copies && !element.isInteger() && sizesOfK.size() == 1 &&
      isConstantIntValue(termStride, 1) && left.strides.size() > 1 &&
      getConstantIntValue(left.sizes.back()) &&
      getConstantIntValue(left.strides.end()[-2]) == getConstantIntValue(left.sizes.back());

  // Each run is whole lines, or a part of one that is whole groups.
  Value one = code.index(1), line = code.max(sizesOfK.back(), one);
  Value lines = code.max(code.product(ValueRange(sizesOfK).drop_back()), one);
  Value unit = code.index(scales ? kernel::kGroupTerms / step.terms : stepsAtOnce);
  Value limit =
      code.select(code.isLess(code.index(uncutTerms / step.terms), code.multiply(lines, line)),
                  code.index(runTerms / step.terms), code.index(uncutTerms / step.terms));
  Value units = code.divideUp(line, unit);
  stepsPerRun =
      code.multiply(code.divideUp(units, code.divideUp(units, code.divide(limit, unit))), unit);
  runsPerLine = code.divideUp(line, stepsPerRun);
  linesPerRun = code.divideUp(lines, code.divideUp(lines, code.max(code.divide(limit, line), one)));
  runCount = code.multiply(code.divideUp(lines, linesPerRun), runsPerLine);
}

Run RegisterTile::runAt(Value number) {
  Value lines = code.product(ValueRange(sizesOfK).drop_back()), zero = code.index(0);
  Run run{zero, lines, zero, sizesOfK.back()};
  if (getConstantIntValue(code.subtract(lines, linesPerRun)) != 0) {
    run.firstLine = code.multiply(code.divide(number, runsPerLine), linesPerRun);
    run.endLine = code.min(code.add(run.firstLine, linesPerRun), lines);
  }
  if (!isConstantIntValue(runsPerLine, 1)) {
    run.firstStep = code.multiply(code.remainder(number, runsPerLine), stepsPerRun);
    run.endStep = code.min(code.add(run.firstStep, stepsPerRun), run.endStep);
  }
  return run;
}

Value RegisterTile::columnsAt(const Buffer &buffer, const Values &batch, Value panel,
                              int64_t each) {
  Values indices = batch;
  Value perPacked = code.index(packedWidth / width);
  indices.push_back(code.divide(panel, perPacked));
  return code.add(code.address(buffer, indices),
                  code.multiply(code.remainder(panel, perPacked), code.index(width * each)));
}

Value RegisterTile::panelStart(const Values &batch, Value panel) {
  return columnsAt(right, batch, panel, step.perColumn);
}

Value RegisterTile::runStart(const Run &run) {
  return code.multiply(code.add(code.multiply(run.firstLine, sizesOfK.back()), run.firstStep),
                       stepLength);
}

Value RegisterTile::stepsIn(const Run &run) {
  return code.multiply(code.subtract(run.endLine, run.firstLine),
                       code.subtract(run.endStep, run.firstStep));
}

/// Gives the body each line's indices, and how many of the run's terms came before it.
Values RegisterTile::overLines(const Run &run, ValueRange carried,
                               function_ref<Values(const Values &, Value, ValueRange)> body) {
  if (sizesOfK.size() == 1)
    return body({}, code.index(0), carried);
  ValueRange sizes = ValueRange(sizesOfK).drop_back();
  Value terms = code.multiply(code.subtract(run.endStep, run.firstStep), code.index(step.terms));
  auto divisors =
      llvm::map_to_vector(sizes, [&](Value size) { return code.max(size, code.index(1)); });
  Values start = code.delinearize(run.firstLine, divisors);
  llvm::append_range(start, carried);
  Values results = code.loop(run.firstLine, run.endLine, 1, start, [&](Value line, ValueRange in) {
    Values indices = in.take_front(sizes.size());
    Values after = body(indices, code.multiply(code.subtract(line, run.firstLine), terms),
                        in.drop_front(sizes.size()));
    Values next = code.successor(indices, sizes);
    next.append(after);
    return next;
  });
  return Values(llvm::drop_begin(results, sizes.size()));
}

Values RegisterTile::prepare(ValueRange rows, const Run &run) {
  if (!copies)
    return rows;
  auto starts = llvm::map_to_vector(llvm::seq(std::ssize(rows)),
                                    [&](int64_t row) { return code.index(row * copies->pitch); });
  Buffer alongK{.offset = code.index(0),
                .strides = ValueRange(left.strides).take_back(sizesOfK.size())};
  overLines(run, {}, [&](const Values &line, Value before, ValueRange) {
    Value along = code.address(alongK, line);
    for (auto [row, start] : llvm::zip_equal(rows, starts))
      copies->copyLine(code.add(row, along), code.add(start, before),
                       code.multiply(run.firstStep, leftStep),
                       code.multiply(run.endStep, leftStep));
    return Values();
  });
  return starts;
}

void RegisterTile::prefetch(Value flat, Value offset, int level) {
  b.create<memref::PrefetchOp>(flat, offset, /*isWrite=*/false, /*localityHint=*/4 - level,
                               /*isDataCache=*/true);
}

/// A single row does too much with each quantised weight for the processor to get ahead with its
/// reads. Each of the panels at these starts is followed by the one so many further on.
void RegisterTile::readAhead(const Buffer &buffer, ValueRange starts, Value along, int64_t bytes) {
  constexpr int64_t kBytesAhead = 8192;
  int64_t each = getElementTypeOrSelf(buffer.flat).getIntOrFloatBitWidth() / 8;
  Value length = buffer.strides[batchLoops];
  Value ahead = code.add(along, code.index(kBytesAhead / each));
  ahead = code.add(ahead, code.select(code.isLess(ahead, length), code.index(0),
                                      code.multiply(length, code.index(std::ssize(starts) - 1))));
  for (Value start : starts)
    for (int64_t byte = 0; byte < bytes; byte += kCacheLineBytes)
      prefetch(buffer.flat, code.add(code.add(start, ahead), code.index(byte / each)),
               /*level=*/2);
}

/// The next tile's rows lie behind these, and each of them is too short for the processor to see a
/// stream. They are fetched at the rate at which these are read.
void RegisterTile::fetchNextRows(ValueRange rows, Value along, int64_t steps) {
  int64_t each = getElementTypeOrSelf(left.flat).getIntOrFloatBitWidth() / 8;
  Value next = code.add(code.add(rows.back(), left.sizes.back()),
                        code.multiply(along, code.index(std::ssize(rows))));
  for (int64_t byte = 0; byte < std::ssize(rows) * steps * step.terms * each;
       byte += kCacheLineBytes)
    prefetch(left.flat, code.add(next, code.index(byte / each)), /*level=*/2);
}

Values RegisterTile::multiply(const Values &batch, ValueRange rows, Value panel, int64_t panels,
                              const Run &run, std::optional<Fetch> fetch) {
  Values panelStarts, vectorStarts, scalePanels, scaleStarts;
  for (int64_t p = 0; p < panels; ++p) {
    Value own =
        p == 0 ? panel
               : code.min(code.add(panel, code.index(p)), code.subtract(panelCount, code.index(1)));
    Value start = panelStarts.emplace_back(panelStart(batch, own));
    if (scales)
      scalePanels.push_back(columnsAt(*scales, batch, own, 1));
    for (int64_t column = 0; column < width; column += code.lanes) {
      vectorStarts.push_back(code.add(start, code.index(column * step.perColumn)));
      if (scales)
        scaleStarts.push_back(code.add(scalePanels.back(), code.index(column)));
    }
  }
  auto along = [&](const Buffer &buffer, size_t first, Values indices, Value last) {
    indices.push_back(last);
    return code.address(
        {.offset = code.index(0), .strides = ValueRange(buffer.strides).drop_front(first)},
        indices);
  };
  auto shifted = [&](ValueRange offsets, Value by) {
    return llvm::map_to_vector(offsets, [&](Value offset) { return code.add(offset, by); });
  };
  MatmulStep::Operands at{
      .left = copies ? copies->flat : left.flat, .right = right.flat, .leftStride = termStride};
  int64_t unrolled = rows.size() == 1 ? 1 : stepsAtOnce;

  // The innermost loop carries its offsets, as LLVM would leave a multiplication for each. They are
  // those in the two operands and that to fetch, and the sums follow.
  auto steps = [&](Value count, ValueRange carried) {
    return code.loop(code.index(0), count, unrolled, carried, [&](Value, ValueRange in) {
      Values next = in;
      // Between the steps, these would have LLVM spill the sums.
      for (int64_t done = 0; done < unrolled && fetch; ++done) {
        prefetch(right.flat, next[2], /*level=*/2);
        next[2] = code.add(next[2], fetch->step);
      }
      if (fetch && areRowsDense)
        fetchNextRows(rows, next[0], unrolled);
      if (!fetch && scales)
        readAhead(right, panelStarts, next[1], stepBytes);
      for (int64_t done = 0; done < unrolled; ++done) {
        at.rows = shifted(rows, next[0]);
        at.vectors = shifted(vectorStarts, next[1]);
        step.add(MutableArrayRef(next).drop_front(3), at);
        next[0] = code.add(next[0], leftStep);
        next[1] = code.add(next[1], stepLength);
      }
      return next;
    });
  };
  // A group is summed in integers, and then scaled.
  auto group = [&](Value count, Value inScales, ValueRange earlier) {
    if (!fetch)
      readAhead(*scales, scalePanels, inScales, width * 2);
    Values next = earlier.take_front(3), inRows = shifted(rows, earlier[0]);
    for (Value offset : inRows)
      next.append(vectorStarts.size(), copies->correctionAt(offset));
    next = steps(count, next);
    auto factors = llvm::map_to_vector(shifted(scaleStarts, inScales), [&](Value offset) {
      return step.loadScales(scales->flat, offset);
    });
    size_t number = 3;
    for (Value offset : inRows) {
      Value scale = copies->scaleAt(offset);
      for (Value factor : factors) {
        Value sum = b.create<arith::SIToFPOp>(scale.getType(), next[number]);
        next[number] =
            b.create<vector::FMAOp>(b.create<arith::MulFOp>(sum, scale), factor, earlier[number]);
        ++number;
      }
    }
    return next;
  };
  Values start{fetch ? fetch->offset : code.index(0)};
  start.append(step.start(std::ssize(rows), std::ssize(vectorStarts)));
  Values results = overLines(run, start, [&](const Values &line, Value before, ValueRange in) {
    Value inLeft = code.add(along(left, left.sizes.size() - sizesOfK.size(), line, code.index(0)),
                            code.multiply(run.firstStep, leftStep));
    Values carried{copies ? before : inLeft, along(right, batchLoops + 1, line, run.firstStep)};
    llvm::append_range(carried, in);
    if (!scales)
      return Values(llvm::drop_begin(steps(code.subtract(run.endStep, run.firstStep), carried), 2));
    Value perGroup = code.index(kernel::kGroupTerms / step.terms);
    carried =
        code.loop(code.divide(run.firstStep, perGroup), code.divide(run.endStep, perGroup), 1,
                  carried, [&](Value number, ValueRange earlier) {
                    return group(perGroup, along(*scales, batchLoops + 1, line, number), earlier);
                  });
    return Values(llvm::drop_begin(carried, 2));
  });
  return step.finished(ValueRange(results).drop_front(), std::ssize(vectorStarts));
}

} // namespace quench::cpu
