// Reduces in registers, with vectors along whichever loop is closest in memory.
#include "conversions/LinalgToCpu/Schedules.h"
#include "dialects/rt/Rt.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace quench::cpu {

void emitReduction(VectorCode &code, linalg::GenericOp op, Value neutral) {
  ImplicitLocOpBuilder &b = code.b;
  Operation *combiner = yielded(op).getDefiningOp();
  vector::CombiningKind kind = linalg::getCombinerOpKind(combiner).value();
  Buffer output = code.bufferOf(op.getOutputs()[0]);
  Values reduced =
      ValueRange(code.bufferOf(op.getInputs()[0]).sizes).drop_front(output.sizes.size());

  // A long sum of f32 would lose the precision that PyTorch's pairwise one keeps.
  Type element = neutral.getType();
  bool widens = element.isF32() && kind == vector::CombiningKind::ADD;
  auto widen = [&](Value value) -> Value {
    value = code.spread(value);
    return widens ? b.createOrFold<arith::ExtFOp>(code.vectorOf(b.getF64Type()), value) : value;
  };
  auto narrow = [&](Value value) -> Value {
    Type type = isa<VectorType>(value.getType()) ? code.vectorOf(element) : element;
    return widens ? b.create<arith::TruncFOp>(type, value) : value;
  };
  auto step = [&](const Points &points, ValueRange sum) {
    Value next = widen(code.evaluate(op, combiner->getOperand(1), points));
    return Values{
        vector::makeArithReduction(b, b.getLoc(), kind, next, sum[0], nullptr, points.mask)};
  };

  if (op->hasAttr(rt::kKeepsInnermostAttribute)) {
    code.shareNest(output.sizes, [&](const Points &points) {
      Values sum =
          code.nest(reduced, points.indices, widen(neutral), [&](const Values &all, ValueRange in) {
            return step({all, points.loop, points.mask}, in);
          });
      code.store(narrow(sum[0]), output, points);
    });
    return;
  }
  Value length = reduced.pop_back_val();
  auto [first, last] = code.share(code.product(output.sizes));
  code.loop(first, last, [&](Value position) {
    Values kept = code.delinearize(position, output.sizes);
    Values sum = code.nest(reduced, kept, widen(neutral), [&](const Values &outer, ValueRange in) {
      return code.strip(outer, length, code.index(0), length, in, step);
    });
    Value total = b.create<vector::ReductionOp>(kind, sum[0], arith::FastMathFlags::reassoc);
    b.create<memref::StoreOp>(narrow(total), output.flat, code.address(output, kept));
  });
}

} // namespace quench::cpu
