// Runs the body of a linalg.generic on vectors of points.
#include "conversions/LinalgToCpu/VectorCode.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace quench::cpu {
namespace {

/// The body's values at one vector of points. A value stays a scalar for as long as it is the same
/// in every lane.
class Evaluation {
public:
  /// The points lie `shift` further along the loop before the vectors' own.
  Evaluation(VectorCode &code, linalg::GenericOp op, const Points &points, int64_t shift)
      : code(code), b(code.b), op(op), points(points), shift(shift) {}

  void give(ArrayRef<Value> inputs) {
    for (auto [argument, value] : llvm::zip(op.getBody()->getArguments(), inputs))
      if (value)
        values.map(argument, value);
  }

  bool has(ValueRange wanted) {
    return !wanted.empty() && llvm::all_of(wanted, [&](Value value) {
      return value.getParentBlock() != op.getBody() || isa<BlockArgument>(value) ||
             values.contains(value);
    });
  }

  Values results(ValueRange wanted) {
    loadInputs(wanted);
    return llvm::map_to_vector(wanted, [&](Value value) { return values.lookupOrDefault(value); });
  }

  void run(Operation &step) {
    loadInputs(step.getOperands());
    if (auto write = dyn_cast<memref::StoreOp>(step)) {
      Buffer row = code.bufferOf(write.getMemRef());
      auto [first, rise] = rampOf(write.getIndices()[0]);
      row.offset = code.add(row.offset, first);
      row.strides = {rise};
      code.store(values.lookupOrDefault(write.getValue()), row, {{code.index(0)}, 0, points.mask});
    } else if (auto counter = dyn_cast<linalg::IndexOp>(step)) {
      count(counter);
    } else if (auto read = dyn_cast<memref::LoadOp>(step)) {
      Buffer buffer = code.bufferOf(read.getMemRef());
      auto [first, rise] = rampOf(read.getIndices()[0]);
      values.map(read.getResult(),
                 isa<VectorType>(first.getType())
                     ? code.gather(buffer.flat, buffer.offset, first, points.mask)
                     : code.load(buffer.flat, code.add(buffer.offset, first), rise, points.mask));
    } else if (llvm::none_of(step.getOperands(), [&](Value x) { return isVector(x); })) {
      b.clone(step, values);
    } else {
      compute(step);
    }
  }

private:
  /// Each input is loaded where it is first needed, which keeps few registers busy.
  void loadInputs(ValueRange needed) {
    for (Value value : needed)
      if (auto argument = dyn_cast<BlockArgument>(value);
          argument && argument.getOwner() == op.getBody() && !values.contains(value)) {
        Buffer buffer = code.bufferOf(op->getOperand(argument.getArgNumber()));
        Value offset = code.address(buffer, points.indices);
        if (shift)
          offset =
              code.add(offset, code.multiply(buffer.strides[points.loop - 1], code.index(shift)));
        values.map(value, code.load(buffer.flat, offset, buffer.strides[points.loop], points.mask));
      }
  }

  bool isVector(Value value) { return isa<VectorType>(values.lookupOrDefault(value).getType()); }

  std::pair<Value, Value> rampOf(Value offset) {
    return ramps.lookup_or(offset, std::pair(values.lookupOrDefault(offset), code.index(0)));
  }

  void count(linalg::IndexOp counter) {
    Value first = points.indices[counter.getDim()], result = counter.getResult();
    if (counter.getDim() + 1 == points.loop)
      first = code.add(first, code.index(shift));
    bool varies = counter.getDim() == points.loop && code.lanes > 1;
    values.map(result,
               varies ? code.add(code.spread(first), code.laneNumbers(b.getIndexType())) : first);
    if (varies)
      ramps[result] = {first, code.index(1)};
  }

  void compute(Operation &step) {
    Value result = step.getResult(0);
    auto make = [&](Type type, function_ref<Value(Value)> operand) {
      Operation *made = b.create(OperationState(b.getLoc(), step.getName(),
                                                llvm::map_to_vector(step.getOperands(), operand),
                                                type, step.getAttrDictionary().getValue()));
      SmallVector<Value> folded;
      return succeeded(b.tryFold(made, folded)) && !folded.empty() ? folded[0] : made->getResult(0);
    };
    values.map(result, make(code.vectorOf(result.getType()),
                            [&](Value x) { return code.spread(values.lookupOrDefault(x)); }));
    auto varying = llvm::filter_to_vector(step.getOperands(), [&](Value x) { return isVector(x); });
    if (isa<arith::AddIOp, arith::MulIOp, arith::IndexCastOp>(step) && varying.size() == 1 &&
        ramps.contains(varying[0])) {
      auto [first, rise] = ramps.at(varying[0]);
      auto with = [&](Value lane) {
        return make(result.getType(),
                    [&](Value x) { return x == varying[0] ? lane : values.lookupOrDefault(x); });
      };
      ramps[result] = {with(first), isa<arith::AddIOp>(step) ? rise : with(rise)};
    }
  }

  VectorCode &code;
  ImplicitLocOpBuilder &b;
  linalg::GenericOp op;
  const Points &points;
  int64_t shift;
  IRMapping values;
  /// For a value that rises evenly from lane to lane, the first lane's and the step. Such indices
  /// need no gather.
  DenseMap<Value, std::pair<Value, Value>> ramps;
};

} // namespace

// The copies take each step together, so that what one has loaded soon serves its neighbours.
Values VectorCode::evaluate(linalg::GenericOp op, ValueRange wanted, const Points &points,
                            ArrayRef<Value> given) {
  std::vector<Evaluation> copies;
  for (int64_t shift = 0; shift < points.copies; ++shift)
    copies.emplace_back(*this, op, points, shift).give(given);
  for (Operation &step : op.getBody()->without_terminator()) {
    if (copies[0].has(wanted))
      break;
    for (Evaluation &copy : copies)
      copy.run(step);
  }
  Values results;
  for (Evaluation &copy : copies)
    results.append(copy.results(wanted));
  return results;
}

} // namespace quench::cpu
