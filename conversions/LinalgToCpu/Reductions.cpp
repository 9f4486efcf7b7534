// Reduces in registers, with vectors along whichever loop is closest in memory.
#include "conversions/LinalgToCpu/Schedules.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace quench::cpu {

static void emitLoops(VectorCode &code, const Parts &stage, bool widens) {
  linalg::GenericOp op = stage.main;
  Value neutral = stage.neutral;
  ImplicitLocOpBuilder &b = code.b;
  Operation *combiner = yielded(op).getDefiningOp();
  vector::CombiningKind kind = linalg::getCombinerOpKind(combiner).value();
  Buffer output = code.bufferOf(op.getOutputs()[0]);
  Values reduced =
      ValueRange(code.bufferOf(op.getInputs()[0]).sizes).drop_front(output.sizes.size());

  Type element = neutral.getType();
  bool acrossLanes = !stage.op.getKeepsInnermost();
  // Along a row, groups of a few lanes are added first, which leaves less to widen.
  int64_t group = widens && acrossLanes && code.lanes >= 16 ? 4 : 1;
  auto widen = [&](Value value, Value mask = nullptr) -> Value {
    value = code.spread(value);
    if (mask)
      value = code.select(mask, value, code.spread(neutral));
    for (int64_t half = code.lanes / 2; half >= code.lanes / group; half /= 2) {
      auto part = [&](int64_t first) {
        return b.create<vector::ShuffleOp>(value, value,
                                           llvm::to_vector(llvm::seq(first, first + half)));
      };
      Value low = part(0), high = part(half);
      value = b.create<arith::AddFOp>(low, high);
    }
    return widens ? b.createOrFold<arith::ExtFOp>(
                        VectorType::get(code.lanes / group, b.getF64Type()), value)
                  : value;
  };
  auto narrow = [&](Value value) -> Value {
    Type type = isa<VectorType>(value.getType()) ? code.vectorOf(element) : element;
    return widens ? b.create<arith::TruncFOp>(type, value) : value;
  };
  // The processor's own maximum drops a NaN, so a second value keeps that.
  bool isExtreme =
      kind == vector::CombiningKind::MAXIMUMF || kind == vector::CombiningKind::MINIMUMF;
  auto step = [&](const Points &points, ValueRange sum) {
    Value next = widen(code.evaluate(op, combiner->getOperand(1), points)[0], points.mask);
    if (!isExtreme)
      return Values{vector::makeArithReduction(b, b.getLoc(), kind, next, sum[0])};
    auto compare = [&](arith::CmpFPredicate how, Value other) {
      return b.create<arith::CmpFOp>(how, next, other);
    };
    auto better = kind == vector::CombiningKind::MAXIMUMF ? arith::CmpFPredicate::OGT
                                                          : arith::CmpFPredicate::OLT;
    return Values{code.select(compare(better, sum[0]), next, sum[0]),
                  code.select(compare(arith::CmpFPredicate::UNO, next), next, sum[1])};
  };
  Values start(isExtreme ? 2 : 1, widen(neutral));
  auto joined = [&](const Values &sums) {
    return isExtreme
               ? code.select(b.create<arith::CmpFOp>(arith::CmpFPredicate::UNO, sums[1], sums[1]),
                             sums[1], sums[0])
               : sums[0];
  };

  if (!acrossLanes) {
    code.shareNest(output.sizes, [&](const Points &points) {
      Values sum = code.nest(reduced, points.indices, start, [&](const Values &all, ValueRange in) {
        return step({all, points.loop, points.mask}, in);
      });
      code.store(narrow(joined(sum)), output, points);
    });
    return;
  }
  Value length = reduced.pop_back_val();
  auto [first, last] = code.share(code.product(output.sizes));
  code.loop(first, last, [&](Value position) {
    Values kept = code.delinearize(position, output.sizes);
    Values sum = code.nest(reduced, kept, start, [&](const Values &outer, ValueRange in) {
      return code.strip(outer, length, code.index(0), length, in, step);
    });
    Value total = b.create<vector::ReductionOp>(kind, joined(sum), arith::FastMathFlags::reassoc);
    b.create<memref::StoreOp>(narrow(total), output.flat, code.address(output, kept));
  });
}

/// A long sum of f32 would lose the precision that PyTorch's pairwise one keeps, and so is widened.
/// That costs most where the vectors go across the results, so there the run chooses.
void emitReduction(VectorCode &code, const Parts &stage) {
  constexpr int64_t kMaxTermsPerLane = 256;
  linalg::GenericOp op = stage.main;
  if (!stage.neutral.getType().isF32() || !yielded(op).getDefiningOp<arith::AddFOp>())
    return emitLoops(code, stage, /*widens=*/false);
  bool acrossLanes = !stage.op.getKeepsInnermost();
  Value terms = code.product(
      ValueRange(code.bufferOf(op.getInputs()[0]).sizes).drop_front(op.getNumParallelLoops()));
  Value isLong = code.isLess(code.index(kMaxTermsPerLane * (acrossLanes ? code.lanes : 1)), terms);
  if (acrossLanes)
    return emitLoops(code, stage, !isConstantIntValue(isLong, 0));
  code.branch(
      isLong, [&] { emitLoops(code, stage, true); }, [&] { emitLoops(code, stage, false); });
}

} // namespace quench::cpu
