// Gives each run of points of an elementwise stage or a scatter a thread, in the order of the
// result's memory. Several such stages lie side by side, each on blocks of its own.
#include "conversions/LinalgToGpu/Points.h"
#include "conversions/LinalgToGpu/Schedules.h"

using namespace mlir;

namespace quench::grid {
namespace {

/// A stage that shares rows has those outermost, but alone it goes by its result's memory. There a
/// stride that only the run knows is longer than any constant one.
SmallVector<size_t> orderOf(GridCode &code, const Parts &stage) {
  linalg::GenericOp op = stage.main;
  auto order = llvm::to_vector(llvm::seq<size_t>(op.getNumLoops()));
  if (!stage.rowLoops)
    return order;
  Values strides = code.viewOf(op.getOutputs()[0]).strides;
  auto lengthOf = [&](size_t loop) {
    int64_t stride = getConstantIntValue(strides[loop]).value_or(0);
    return stride ? stride : INT64_MAX;
  };
  llvm::stable_sort(order, [&](size_t x, size_t y) { return lengthOf(x) > lengthOf(y); });
  return order;
}

class Elements : public Schedule {
public:
  Elements(GridCode &code, Stages stages, bool usesVectors, int64_t threads, int64_t steps)
      : code(code), threads(threads), steps(steps), starts{code.index(0)} {
    for (const Parts &stage : stages) {
      all.emplace_back(code, stage.main, usesVectors, orderOf(code, stage));
      starts.push_back(code.add(code.divideUp(all.back().countFrom(0), code.index(threads * steps)),
                                starts.back()));
    }
  }

  Value suits() override {
    Value each = code.truth(true);
    for (const Points &points : all)
      each = code.both(each, points.suits());
    return each;
  }

  Value pieces() override { return starts.back(); }

  void emit(Value piece) override {
    if (all.size() == 1)
      return emitStage(all[0], piece);
    for (auto [points, start, end] : llvm::zip(all, starts, llvm::drop_begin(starts)))
      code.when(
          code.both(code.isLess(start, code.add(piece, code.index(1))), code.isLess(piece, end)),
          [&] { emitStage(points, code.subtract(piece, start)); });
  }

private:
  void emitStage(const Points &points, Value piece) {
    Value base = code.multiply(piece, code.index(threads * steps));
    Value first = code.add(base, code.thread()), count = points.countFrom(0);
    auto emitRun = [&](Value run) {
      Values indices = points.indicesAt({}, run);
      points.store(points.evaluate(indices), indices);
    };
    if (steps == 1)
      code.when(code.isLess(first, count), [&] { emitRun(first); });
    else
      code.loop(first, code.min(code.add(base, code.index(threads * steps)), count),
                code.index(threads), emitRun);
  }

  GridCode &code;
  int64_t threads, steps;
  std::vector<Points> all;
  Values starts; ///< The first piece of each stage.
};

} // namespace

Forms elementForms() {
  return {{"map", making<Elements>(true, kThreads, 1)},
          {"map_wide", making<Elements>(false, kThreads, 1), /*isNarrow=*/false}};
}

std::unique_ptr<Schedule> scheduleElements(GridCode &code, Stages stages, int64_t threads,
                                           int64_t steps) {
  return std::make_unique<Elements>(code, stages, /*usesVectors=*/false, threads, steps);
}

} // namespace quench::grid
