// Gives each result of a reduction a team of threads. If there are few long sums, several blocks
// split each, and the last to finish joins what they have left in the scratch memory.
#include "conversions/LinalgToGpu/Schedules.h"
#include "conversions/LinalgToGpu/Teams.h"
#include "lib/Abi/Grids.h"

using namespace mlir;

namespace quench::grid {
namespace {

/// Enough blocks for the largest GPUs.
constexpr int64_t kBlocksToFill = 1024;
static_assert(kBlocksToFill <= runtime::kScratchCounters &&
              kBlocksToFill * kThreads * sizeof(double) < runtime::kScratchBytes);
constexpr int64_t kMinRunsPerThread = 8, kMaxUnsplitRuns = 2048;

class Reduction : public Schedule {
public:
  Reduction(GridCode &code, Stages stages, bool usesVectors)
      : code(code), stage(stages[0]), output(code.viewOf(stage.main.getOutputs()[0])),
        terms(code, stage.main, usesVectors && isAlongRows(stage)),
        results(code.product(output.sizes)), runs(terms.countFrom(output.sizes.size())),
        teams(code, results, runs, isAlongRows(stage)) {
    Value one = code.index(1);
    splits = code.min(code.divide(runs, code.multiply(teams.size, code.index(kMinRunsPerThread))),
                      code.divide(code.index(kBlocksToFill), code.max(teams.groups, one)));
    splits = code.select(code.isLess(runs, kMaxUnsplitRuns), one, code.max(splits, one));
  }

  Value suits() override { return terms.suits(); }
  Value pieces() override { return code.multiply(teams.groups, splits); }

  void emit(Value piece) override {
    Value group = code.divide(piece, splits), split = code.remainder(piece, splits);
    Value result = teams.rowIn(group), member = teams.member();
    Value exists = code.isLess(result, results), none = code.index(0);
    Values kept = code.delinearize(result, output.sizes);
    auto storeOnce = [&](Value sum, Value pointer) {
      code.when(code.both(exists, code.isEqual(member, 0)), [&] { code.store(sum, pointer); });
    };
    Value target = code.pointer(output, code.address(output, kept));
    Value sum = teams.join(
        stage, teams.sumOf(stage, terms, kept, code.add(code.multiply(split, teams.size), member),
                           code.select(exists, runs, none), code.multiply(teams.size, splits)));
    code.when(code.isEqual(splits, 1), [&] { storeOnce(sum, target); });
    code.when(code.isLess(code.index(1), splits), [&] {
      auto partOf = [&](Value number) {
        return code.pointer(code.scratch(), output.element,
                            code.add(code.multiply(result, splits), number));
      };
      storeOnce(sum, partOf(split));
      code.when(code.arrivesLast(group, splits), [&] {
        Values own = code.loop(member, code.select(exists, splits, none), teams.size, stage.neutral,
                               [&](Value number, ValueRange in) {
                                 Value part = code.load(partOf(number), output.element, 1,
                                                        /*isVolatile=*/true)[0];
                                 return Values{teams.combine(stage, in[0], part)};
                               });
        storeOnce(teams.join(stage, own[0]), target);
      });
    });
  }

private:
  GridCode &code;
  Parts stage;
  View output;
  Points terms;
  Value results, runs;
  Teams teams;
  Value splits;
};

} // namespace

Forms reductionForms() {
  return {{"reduce", making<Reduction>(true)},
          {"reduce_wide", making<Reduction>(false), /*isNarrow=*/false}};
}

} // namespace quench::grid
