// Runs stages that share their rows, as those of a softmax or a norm do, in one launch: a team of
// threads takes one row through all of them. A stage with one result for each row keeps that in
// registers for the later ones, which find anything else in the cache.
#include "conversions/LinalgToGpu/Schedules.h"
#include "conversions/LinalgToGpu/Teams.h"

using namespace mlir;

namespace quench::grid {
namespace {

class Rows : public Schedule {
public:
  Rows(GridCode &code, Stages stages, bool usesVectors)
      : code(code), stages(stages),
        isAlong(isAlongRows(*llvm::find_if(
            stages, [](const Parts &stage) { return stage.kind == StageKind::Reduction; }))),
        length(code.index(0)) {
    Value runs = length;
    for (const Parts &stage : stages) {
      const Points &points = all.emplace_back(code, stage.main, usesVectors && isAlong);
      runs = code.max(runs, points.countFrom(stage.rowLoops));
      length = code.max(length, code.product(ValueRange(points.sizes).drop_front(stage.rowLoops)));
    }
    rows = code.product(ValueRange(all[0].sizes).take_front(stages[0].rowLoops));
    teams.emplace(code, rows, runs, isAlong);
  }

  /// A few long rows would leave most of the GPU idle.
  Value suits() override {
    constexpr int64_t kMinGroups = 512, kMaxLengthAlong = 8192, kMaxLengthAcross = 1024;
    Value each =
        code.either(code.isLess(length, (isAlong ? kMaxLengthAlong : kMaxLengthAcross) + 1),
                    code.isLess(code.index(kMinGroups - 1), teams->groups));
    for (const Points &points : all)
      each = code.both(each, points.suits());
    return each;
  }

  Value pieces() override { return teams->groups; }

  void emit(Value piece) override {
    Value row = teams->rowIn(piece);
    exists = code.isLess(row, rows);
    row = code.min(row, code.subtract(rows, code.index(1)));
    for (auto [stage, points] : llvm::zip_equal(stages, all)) {
      if (&stage != stages.begin())
        code.barrier();
      for (auto [lanes, input] : llvm::zip_equal(points.given, points.op.getInputs()))
        if (Value known = inRegisters.lookup(baseOf(input)))
          lanes = {known};
      emitStage(stage, points,
                code.delinearize(row, ValueRange(points.sizes).take_front(stage.rowLoops)));
    }
  }

private:
  static Value baseOf(Value view) { return view.getDefiningOp()->getOperand(0); }

  /// Whether all members may compute the stage's one result, as none overwrites another's input.
  bool isScalar(const Points &points, Value runs) const {
    ValueRange outputs = points.op.getOutputs();
    return isConstantIntValue(runs, 1) && points.width == 1 && outputs.size() == 1 &&
           llvm::none_of(points.op.getInputs(),
                         [&](Value input) { return baseOf(input) == baseOf(outputs[0]); });
  }

  void emitStage(const Parts &stage, const Points &points, const Values &kept) {
    Value runs = points.countFrom(kept.size()), end = code.select(exists, runs, code.index(0));
    Value member = teams->member(), output = points.op.getOutputs()[0], result;
    if (stage.kind == StageKind::Reduction)
      result = teams->join(stage, teams->sumOf(stage, points, kept, member, end, teams->size));
    else if (isScalar(points, runs))
      result = points.evaluate(points.indicesAt(kept, code.index(0)))[0][0];
    else
      code.loop(member, end, teams->size, [&](Value run) {
        Values indices = points.indicesAt(kept, run);
        points.store(points.evaluate(indices), indices);
      });
    // A later stage reads no other element of this memory than one that its row has written.
    inRegisters[baseOf(output)] = result;
    if (result)
      code.when(code.both(exists, code.isEqual(member, 0)), [&] {
        View view = code.viewOf(output);
        code.store(result, code.pointer(view, code.address(view, kept)));
      });
  }

  GridCode &code;
  Stages stages;
  bool isAlong;
  std::vector<Points> all;
  Value rows, length, exists;
  std::optional<Teams> teams;
  DenseMap<Value, Value> inRegisters;
};

} // namespace

Forms rowForms() {
  return {{"rows", making<Rows>(true)}, {"rows_wide", making<Rows>(false), /*isNarrow=*/false}};
}

} // namespace quench::grid
