#include "conversions/LinalgToGpu/Teams.h"

using namespace mlir;

namespace quench::grid {

bool isAlongRows(const Parts &reduction) { return !reduction.op.getKeepsInnermost(); }

Teams::Teams(GridCode &code, Value rows, Value runs, bool isAlongRows)
    : code(code), isAlongRows(isAlongRows) {
  // So many threads keep a GPU's memory busy, and so many lanes read a whole sector or line.
  constexpr int64_t kThreadsToFill = 1 << 17, kMinNeighbours = 8, kRunsPerThread = 4;
  Value lean = code.powerOfTwoFor(code.divideUp(runs, code.index(kRunsPerThread)), kThreads);
  if (isAlongRows) {
    Value full = code.powerOfTwoFor(runs, kThreads);
    lean = code.max(lean, code.min(full, code.index(kMinNeighbours)));
    size =
        code.select(code.isLess(rows, code.divide(code.index(kThreadsToFill), lean)), full, lean);
  } else {
    Value neighbours = code.select(code.isLess(rows, kThreadsToFill / kWarp),
                                   code.powerOfTwoFor(rows, kMinNeighbours), code.index(kWarp));
    size = code.min(lean, code.divide(code.index(kThreads), neighbours));
  }
  perBlock = code.divide(code.index(kThreads), size);
  groups = code.divideUp(rows, perBlock);
}

Value Teams::member() const {
  return isAlongRows ? code.remainder(code.thread(), size) : code.divide(code.thread(), perBlock);
}

Value Teams::rowIn(Value group) const {
  return code.add(code.multiply(group, perBlock), isAlongRows
                                                      ? code.divide(code.thread(), size)
                                                      : code.remainder(code.thread(), perBlock));
}

Value Teams::combine(const Parts &reduction, Value sum, Value next) const {
  Operation *combiner = kernel::yielded(reduction.main).getDefiningOp();
  return code.b
      .create(OperationState(code.b.getLoc(), combiner->getName(), {sum, next}, sum.getType(),
                             combiner->getAttrDictionary().getValue()))
      ->getResult(0);
}

Value Teams::sumOf(const Parts &reduction, const Points &terms, const Values &kept, Value first,
                   Value end, Value step) const {
  constexpr int64_t kRunSteps = 512, kMaxShortRow = 8192;
  Operation *combiner = kernel::yielded(reduction.main).getDefiningOp();
  auto addRun = [&](Value run, ValueRange sum) {
    Lanes lanes = terms.evaluate(terms.indicesAt(kept, run), combiner->getOperand(1))[0];
    for (size_t half = lanes.size() / 2; half > 0; half /= 2)
      for (size_t lane = 0; lane < half; ++lane)
        lanes[lane] = combine(reduction, lanes[lane], lanes[lane + half]);
    return Values{combine(reduction, sum[0], lanes[0])};
  };
  if (isa<arith::AddFOp>(combiner) &&
      getConstantIntValue(terms.countFrom(kept.size())).value_or(INT64_MAX) > kMaxShortRow)
    return code.sumInRuns(first, end, step, kRunSteps, reduction.neutral, addRun)[0];
  return code.loop(first, end, step, reduction.neutral, addRun)[0];
}

Value Teams::join(const Parts &reduction, Value sum) const {
  auto unchanged = [&] { return Values{sum}; };
  for (int64_t bit = kWarp / 2; bit > 0; bit /= 2)
    sum = code.choose(
        isAlongRows ? code.isLess(code.index(bit), size) : code.isLess(perBlock, bit + 1),
        [&] { return Values{combine(reduction, sum, code.fromNeighbour(sum, bit))}; },
        unchanged)[0];

  // A team has one sum in each of its warps.
  Value step = isAlongRows ? code.index(kWarp) : code.max(perBlock, code.index(kWarp));
  Value span = isAlongRows ? size : code.index(kThreads);
  auto acrossWarps = [&] {
    Type element = sum.getType();
    Value shared = code.shared(kThreads * bytesOf(element)), thread = code.thread();
    Value first = isAlongRows ? code.subtract(thread, member()) : code.remainder(thread, step);
    auto sumAt = [&](Value place) {
      return code.load(code.pointer(shared, element, code.add(first, place)), element);
    };
    code.store(sum, code.pointer(shared, element, thread));
    code.barrier();
    Values all = code.loop(step, span, step, sumAt(code.index(0)), [&](Value place, ValueRange in) {
      return Values{combine(reduction, in[0], sumAt(place)[0])};
    });
    code.barrier();
    return all;
  };
  return code.choose(code.isLess(step, span), acrossWarps, unchanged)[0];
}

} // namespace quench::grid
