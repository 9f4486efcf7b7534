#include "conversions/LinalgToCpu/RowCopies.h"

#include "conversions/KernelCode/Numbers.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace quench::cpu {

using kernel::kGroupTerms;
using kernel::Number;

/// What the stack has for a run of each row.
constexpr int64_t kCopiedBytes = 1152;

RowCopies::RowCopies(VectorCode &code, Operation *stage, const MatmulStep &step, Buffer left,
                     int64_t rows)
    : code(code), b(code.b), left(std::move(left)), zeroPoint(step.zeroPoint) {
  Type type = step.isQuantized ? Type(b.getI8Type())
              : step.takesBf16 ? Type(b.getBF16Type())
                               : b.getF32Type();
  lanes = code.lanes * (step.takesBf16 ? 2 : 1);
  termsAtOnce = step.isQuantized ? kGroupTerms : lanes;
  runTerms = kCopiedBytes * 8 / type.getIntOrFloatBitWidth();
  pitch = runTerms + termsAtOnce;
  flat = code.allocateOnStack(stage, rows * pitch, type);
  if (step.isQuantized) {
    scales = code.allocateOnStack(stage, rows * pitch / kGroupTerms, b.getF32Type());
    corrections = code.allocateOnStack(stage, rows * pitch / kGroupTerms, b.getI32Type());
  }
}

Value RowCopies::groupAt(Value offset) { return code.divide(offset, code.index(kGroupTerms)); }

Value RowCopies::ofGroup(Value buffer, Value offset) {
  return code.spread(b.create<memref::LoadOp>(buffer, groupAt(offset)));
}

/// The largest magnitude becomes 127. If it is not finite, the scale is a NaN.
void RowCopies::quantize(MutableArrayRef<Value> group, Value offset) {
  constexpr double kNoFraction = 0x1.8p23, kMinPeak = 0x1p-118;
  auto reduce = [&](vector::CombiningKind kind, ValueRange vectors) {
    Value all = vectors[0];
    for (Value each : vectors.drop_front())
      all = vector::makeArithReduction(b, b.getLoc(), kind, each, all);
    return Number{&b, b.create<vector::ReductionOp>(kind, all)};
  };
  Values magnitudes =
      llvm::map_to_vector(group, [&](Value x) { return Number{&b, x}.abs().bits().value; });
  Number peak = reduce(vector::CombiningKind::MAXSI, magnitudes).fromBits();
  peak = peak.unless(peak < kMinPeak, kMinPeak);
  Number inverse{&b, code.spread((peak.like(127) / peak).value)};
  for (Value &x : group)
    x = ((inverse * Number{&b, x} + kNoFraction).bits() - inverse.like(kNoFraction).bits()).value;
  Number sum = reduce(vector::CombiningKind::ADD, group);
  b.create<memref::StoreOp>((peak * (1.0 / 127) + peak * 0).value, scales, groupAt(offset));
  b.create<memref::StoreOp>(b.create<arith::MulIOp>(sum.value, sum.like(-zeroPoint).value),
                            corrections, groupAt(offset));
}

void RowCopies::copyLine(Value from, Value to, Value first, Value end) {
  VectorCode wide(b, code.own, lanes);
  Value length = left.sizes.back(), stride = left.strides.back(), step = code.index(termsAtOnce);
  auto load = [&](Value term, bool isLast) {
    Value mask = isLast ? wide.firstLanes(code.subtract(length, term)) : nullptr;
    Value values = wide.spread(
        wide.load(left.flat, code.add(from, code.multiply(term, stride)), stride, mask));
    return mask ? code.select(mask, values, Number{&b, values}.like(0).value) : values;
  };
  auto copy = [&](Value term, bool isLast) {
    Values vectors;
    for (int64_t done = 0; done < termsAtOnce; done += lanes)
      vectors.push_back(load(code.add(term, code.index(done)), isLast));
    Value offset = code.add(to, code.subtract(term, first));
    if (scales)
      quantize(vectors, offset);
    Type type = wide.vectorOf(getElementTypeOrSelf(flat));
    for (Value values : vectors) {
      if (values.getType() != type)
        values = scales ? Value(b.create<arith::TruncIOp>(type, values))
                        : b.create<arith::TruncFOp>(type, values);
      b.create<vector::StoreOp>(values, flat, offset);
      offset = code.add(offset, code.index(lanes));
    }
  };
  Value given = code.subtract(code.min(end, length), first);
  Value whole = code.add(first, code.multiply(code.divide(given, step), step));
  code.loop(first, whole, step, [&](Value term) { copy(term, /*isLast=*/false); });
  code.loop(whole, end, step, [&](Value term) { copy(term, /*isLast=*/true); });
}

} // namespace quench::cpu
