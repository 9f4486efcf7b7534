// Gives each result of a reduction a team of threads, which join their sums by warp shuffles and
// then through shared memory. If there are few long sums, several blocks split each, and a second
// grid joins what they leave in the scratch memory.
#include "conversions/LinalgToGpu/GridCode.h"
#include "dialects/rt/Rt.h"
#include "lib/Runtime/Gpu/Grids.h"

using namespace mlir;

namespace quench::grid {
namespace {

/// Enough blocks for the largest GPUs, and few enough for their sums to fit the scratch memory.
constexpr int64_t kBlocksToFill = 512;
static_assert(kBlocksToFill * kThreads * sizeof(double) <= runtime::kScratchBytes);
constexpr int64_t kLeastTermsPerThread = 32, kLeastSplits = 4, kRunTerms = 512;

class Reduction : public Schedule {
protected:
  Reduction(GridCode &code, const Parts &parts)
      : code(code), b(code.b), op(parts.main), neutral(parts.neutral),
        combiner(kernel::yielded(op).getDefiningOp()), output(code.bufferOf(op.getOutputs()[0])),
        isAlongRows(!op->hasAttr(rt::kKeepsInnermostAttribute)) {
    reduced = ValueRange(code.bufferOf(op.getInputs()[0]).sizes).drop_front(output.sizes.size());
    results = code.product(output.sizes);
    length = code.product(reduced);
    auto below = [&](Value x, int64_t limit, int64_t size, Value otherwise) {
      return code.select(code.isLess(x, code.index(limit)), code.index(size), otherwise);
    };
    // Neighbouring threads read neighbouring elements: of one sum along rows, and else of several.
    team = isAlongRows
               ? below(length, 6, 1,
                       below(length, 24, 4, below(length, 1024, kWarp, code.index(kThreads))))
               : below(length, 16, 1, below(results, 8, 64, code.index(kThreads / kWarp)));
    perBlock = code.divide(code.index(kThreads), team);
    groups = code.divideUp(results, perBlock);
    Value most = code.divide(length, code.multiply(team, code.index(kLeastTermsPerThread)));
    splits =
        code.min(most, code.divide(code.index(kBlocksToFill), code.max(groups, code.index(1))));
    splits = isShort() ? code.index(1) : below(splits, kLeastSplits, 1, splits);
  }

  Value combine(Value sum, Value next) {
    return b
        .create(OperationState(b.getLoc(), combiner->getName(), {sum, next}, sum.getType(),
                               combiner->getAttrDictionary().getValue()))
        ->getResult(0);
  }

  void store(Value sum, Value result) {
    b.create<memref::StoreOp>(sum, output.flat,
                              code.address(output, code.delinearize(result, output.sizes)));
  }

  GridCode &code;
  ImplicitLocOpBuilder &b;
  linalg::GenericOp op;
  Value neutral;
  Operation *combiner;
  Buffer output;
  bool isAlongRows;
  Values reduced;
  Value results, length, team, perBlock, groups, splits;

  /// Then no second grid is needed, whatever the number of results.
  bool isShort() const { return getConstantIntValue(length).value_or(INT64_MAX) < 8192; }
};

class Teams : public Reduction {
public:
  Teams(GridCode &code, const Parts &parts) : Reduction(code, parts) {}

  std::string name() const override { return "reduce"; }
  Value pieces() override { return code.multiply(groups, splits); }

  void emit() override {
    Type element = neutral.getType();
    Value shared =
        code.viewed(code.shared(kThreads * element.getIntOrFloatBitWidth() / 8), element);
    Value thread = code.thread(), scratch = code.scratch(element);
    Value member = isAlongRows ? code.remainder(thread, team) : code.divide(thread, perBlock);
    Value local = isAlongRows ? code.divide(thread, team) : code.remainder(thread, perBlock);
    code.forPieces(pieces(), [&](Value piece) {
      Value result = code.add(code.multiply(code.divide(piece, splits), perBlock), local);
      Value split = code.remainder(piece, splits), exists = code.isLess(result, results);
      Value sum = sumOf(result, code.add(code.multiply(split, team), member),
                        code.select(exists, length, code.index(0)));
      for (int64_t bit = kWarp / 2; isAlongRows && bit > 0; bit /= 2)
        sum = code.choose(
            code.isLess(code.index(bit), team),
            [&] { return Values{combine(sum, code.fromNeighbour(sum, bit))}; },
            [&] { return Values{sum}; })[0];
      sum = joinWarps(sum, shared, thread, member);
      code.when(code.both(exists, code.isEqual(member, 0)), [&] {
        code.when(code.isEqual(splits, 1), [&] { store(sum, result); });
        code.when(code.isLess(code.index(1), splits), [&] {
          b.create<memref::StoreOp>(sum, scratch, code.add(code.multiply(split, results), result));
        });
      });
    });
  }

private:
  Value sumOf(Value result, Value begin, Value end) {
    Values kept = code.delinearize(result, output.sizes);
    auto addTerm = [&](Value term, ValueRange sum) {
      Values indices = kept;
      indices.append(code.delinearize(term, reduced));
      return Values{combine(sum[0], code.evaluateAt(op, combiner->getOperand(1), indices)[0])};
    };
    Value step = code.multiply(team, splits);
    if (isa<arith::AddFOp>(combiner) && !isShort())
      return code.sumInRuns(begin, end, step, kRunTerms, neutral, addTerm)[0];
    return code.loop(begin, end, step, neutral, addTerm)[0];
  }

  /// The first member of each team gets its whole sum.
  Value joinWarps(Value sum, Value shared, Value thread, Value member) {
    Value count = isAlongRows ? code.divide(team, code.index(kWarp)) : team;
    Value step = isAlongRows ? code.index(kWarp) : perBlock;
    auto join = [&] {
      b.create<memref::StoreOp>(sum, shared, thread);
      code.barrier();
      Value end = code.select(code.isEqual(member, 0), count, code.index(0));
      Values all = code.loop(code.index(1), end, 1, sum, [&](Value other, ValueRange joined) {
        Value place = code.add(thread, code.multiply(other, step));
        return Values{combine(joined[0], b.create<memref::LoadOp>(shared, place))};
      });
      code.barrier();
      return all;
    };
    return code.choose(code.isLess(code.index(1), count), join, [&] { return Values{sum}; })[0];
  }
};

class Splits : public Reduction {
public:
  Splits(GridCode &code, const Parts &parts) : Reduction(code, parts) {}

  std::string name() const override { return "join"; }
  Value pieces() override {
    return code.select(code.isEqual(splits, 1), code.index(0),
                       code.divideUp(results, code.index(kThreads)));
  }

  void emit() override {
    Value scratch = code.scratch(neutral.getType());
    code.forPoints(results, [&](Value result) {
      Values sum =
          code.loop(result, code.multiply(splits, results), results, neutral,
                    [&](Value place, ValueRange joined) {
                      return Values{combine(joined[0], b.create<memref::LoadOp>(scratch, place))};
                    });
      store(sum[0], result);
    });
  }
};

} // namespace

Schedules scheduleReduction(GridCode &code, const Parts &parts) {
  Schedules all;
  all.push_back(std::make_unique<Teams>(code, parts));
  all.push_back(std::make_unique<Splits>(code, parts));
  return all;
}

} // namespace quench::grid
