// Vector loads and stores at any stride, and the bodies of linalg operations on vectors.
#include "conversions/LinalgToCpu/VectorCode.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace quench::cpu {

Value VectorCode::allocateOnStack(Operation *stage, int64_t count, Type element) {
  auto entry = OpBuilder::atBlockBegin(&stage->getParentOfType<func::FuncOp>().front());
  return entry.create<memref::AllocaOp>(b.getLoc(), MemRefType::get(count, element),
                                        entry.getI64IntegerAttr(64));
}

Value VectorCode::spread(Value value) {
  if (isa<VectorType>(value.getType()))
    return value;
  return b.createOrFold<vector::BroadcastOp>(vectorOf(value.getType()), value);
}

Value VectorCode::laneNumbers(Type element) {
  SmallVector<Attribute> numbers;
  for (int64_t lane = 0; lane < lanes; ++lane)
    numbers.push_back(b.getIntegerAttr(element, lane));
  return b.create<arith::ConstantOp>(DenseElementsAttr::get(vectorOf(element), numbers));
}

Value VectorCode::firstLanes(Value count) {
  return isLess(laneNumbers(b.getI32Type()),
                spread(b.createOrFold<arith::IndexCastOp>(b.getI32Type(), count)));
}

Value VectorCode::laneOffsets(Value stride) {
  return multiply(laneNumbers(b.getIndexType()), spread(stride));
}

Value VectorCode::maskOrAll(Value mask) {
  return mask ? mask : spread(b.create<arith::ConstantOp>(b.getBoolAttr(true)));
}

Value VectorCode::gather(Value flat, Value offset, Value offsets, Value mask) {
  VectorType type = vectorOf(getElementTypeOrSelf(flat));
  return b.create<vector::GatherOp>(type, flat, offset, offsets, maskOrAll(mask),
                                    b.create<arith::ConstantOp>(b.getZeroAttr(type)));
}

/// The stride, if it is a constant so small that a vector's worth of memory holds several elements.
static std::optional<int64_t> shortStride(Value stride, int64_t lanes) {
  constexpr int64_t kMaxStride = 16;
  std::optional<int64_t> step = getConstantIntValue(stride);
  return step > 1 && step < lanes && step <= kMaxStride ? step : std::nullopt;
}

/// Picks the elements out of whole vectors, which takes a fraction of a gather's time.
Value VectorCode::loadSpaced(Value flat, Value offset, int64_t stride) {
  VectorType type = vectorOf(getElementTypeOrSelf(flat));
  Value picked;
  for (int64_t lane = 0; lane < lanes;) {
    int64_t first = std::min(lane * stride, (lanes - 1) * (stride - 1));
    Value line = b.create<vector::LoadOp>(type, flat, add(offset, index(first)));
    auto choice = llvm::to_vector(llvm::seq(lanes));
    for (; lane < lanes && lane * stride < first + lanes; ++lane)
      choice[lane] = lanes + lane * stride - first;
    picked = b.create<vector::ShuffleOp>(picked ? picked : line, line, choice);
  }
  return picked;
}

void VectorCode::storeSpaced(Value value, Value flat, Value offset, int64_t stride) {
  for (int64_t lane = 0; lane < lanes;) {
    int64_t first = std::min(lane * stride, (lanes - 1) * (stride - 1));
    SmallVector<int64_t> choice(lanes);
    SmallVector<bool> isWritten(lanes);
    for (; lane < lanes && lane * stride < first + lanes; ++lane) {
      choice[lane * stride - first] = lane;
      isWritten[lane * stride - first] = true;
    }
    b.create<vector::MaskedStoreOp>(flat, add(offset, index(first)),
                                    b.create<arith::ConstantOp>(b.getBoolVectorAttr(isWritten)),
                                    b.create<vector::ShuffleOp>(value, value, choice));
  }
}

// A stride that only the run can know is nearly always 1, or 0 for a broadcast. The test for these
// goes the same way throughout a kernel, and so costs next to nothing.
Value VectorCode::load(Value flat, Value offset, Value stride, Value mask) {
  VectorType type = vectorOf(getElementTypeOrSelf(flat));
  auto one = [&]() -> Value { return b.create<memref::LoadOp>(flat, offset); };
  if (lanes == 1 || isConstantIntValue(stride, 0))
    return one();
  auto neighbours = [&]() -> Values {
    if (!mask)
      return {b.create<vector::LoadOp>(type, flat, offset)};
    return {b.create<vector::MaskedLoadOp>(type, flat, offset, mask,
                                           b.create<arith::ConstantOp>(b.getZeroAttr(type)))};
  };
  if (isConstantIntValue(stride, -1) && !mask) {
    Value line = b.create<vector::LoadOp>(type, flat, subtract(offset, index(lanes - 1)));
    return b.create<vector::ShuffleOp>(line, line,
                                       llvm::to_vector(llvm::reverse(llvm::seq(lanes))));
  }
  if (std::optional<int64_t> step = shortStride(stride, lanes); step && !mask)
    return loadSpaced(flat, offset, *step);
  return choose(isEqual(stride, 1), neighbours, [&] {
    return choose(
        isEqual(stride, 0), [&] { return Values{spread(one())}; },
        [&] { return Values{gather(flat, offset, laneOffsets(stride), mask)}; });
  })[0];
}

void VectorCode::store(Value value, const Buffer &buffer, const Points &points) {
  Value offset = address(buffer, points.indices);
  Value stride = lanes == 1 ? index(1) : buffer.strides[points.loop];
  value = spread(value);
  if (std::optional<int64_t> step = shortStride(stride, lanes); step && !points.mask)
    return storeSpaced(value, buffer.flat, offset, *step);
  auto neighbours = [&] {
    if (points.mask)
      b.create<vector::MaskedStoreOp>(buffer.flat, offset, points.mask, value);
    else
      b.create<vector::StoreOp>(value, buffer.flat, offset);
    return Values();
  };
  choose(isEqual(stride, 1), neighbours, [&] {
    b.create<vector::ScatterOp>(buffer.flat, offset, laneOffsets(stride), maskOrAll(points.mask),
                                value);
    return Values();
  });
}

Values VectorCode::evaluate(linalg::GenericOp op, ValueRange wanted, const Points &points,
                            ArrayRef<Value> given) {
  // A value stays a scalar for as long as it is the same in every lane.
  IRMapping values;
  // For a value that rises evenly from lane to lane, the first lane's and the step. Such indices
  // need no gather.
  DenseMap<Value, std::pair<Value, Value>> ramps;
  for (auto [argument, value] : llvm::zip(op.getBody()->getArguments(), given))
    if (value)
      values.map(argument, value);
  // Each input is loaded where it is first needed, which keeps few registers busy.
  auto loadInputs = [&](ValueRange needed) {
    for (Value value : needed)
      if (auto argument = dyn_cast<BlockArgument>(value);
          argument && argument.getOwner() == op.getBody() && !values.contains(value)) {
        Buffer buffer = bufferOf(op->getOperand(argument.getArgNumber()));
        values.map(value, load(buffer.flat, address(buffer, points.indices),
                               buffer.strides[points.loop], points.mask));
      }
  };
  auto isDone = [&](Value value) {
    return value.getParentBlock() != op.getBody() || isa<BlockArgument>(value) ||
           values.contains(value);
  };

  auto rampOf = [&](Value offset) {
    return ramps.lookup_or(offset, std::pair(values.lookupOrDefault(offset), index(0)));
  };
  auto isVector = [&](Value value) {
    return isa<VectorType>(values.lookupOrDefault(value).getType());
  };
  for (Operation &step : op.getBody()->without_terminator()) {
    if (!wanted.empty() && llvm::all_of(wanted, isDone))
      break;
    loadInputs(step.getOperands());
    if (auto write = dyn_cast<memref::StoreOp>(step)) {
      Buffer row = bufferOf(write.getMemRef());
      auto [first, rise] = rampOf(write.getIndices()[0]);
      row.offset = add(row.offset, first);
      row.strides = {rise};
      store(values.lookupOrDefault(write.getValue()), row, {{index(0)}, 0, points.mask});
      continue;
    }
    Value result = step.getResult(0);
    if (auto counter = dyn_cast<linalg::IndexOp>(step)) {
      Value first = points.indices[counter.getDim()];
      bool varies = counter.getDim() == points.loop && lanes > 1;
      values.map(result, varies ? add(spread(first), laneNumbers(b.getIndexType())) : first);
      if (varies)
        ramps[result] = {first, index(1)};
    } else if (auto read = dyn_cast<memref::LoadOp>(step)) {
      Buffer buffer = bufferOf(read.getMemRef());
      auto [first, rise] = rampOf(read.getIndices()[0]);
      if (isa<VectorType>(first.getType()))
        values.map(result, gather(buffer.flat, buffer.offset, first, points.mask));
      else
        values.map(result, load(buffer.flat, add(buffer.offset, first), rise, points.mask));
    } else if (llvm::none_of(step.getOperands(), isVector)) {
      b.clone(step, values);
    } else {
      auto make = [&](Type type, function_ref<Value(Value)> operand) {
        Operation *made = b.create(OperationState(b.getLoc(), step.getName(),
                                                  llvm::map_to_vector(step.getOperands(), operand),
                                                  type, step.getAttrDictionary().getValue()));
        SmallVector<Value> folded;
        return succeeded(b.tryFold(made, folded)) && !folded.empty() ? folded[0]
                                                                     : made->getResult(0);
      };
      values.map(result, make(vectorOf(result.getType()),
                              [&](Value x) { return spread(values.lookupOrDefault(x)); }));
      auto varying = llvm::filter_to_vector(step.getOperands(), isVector);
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
  }
  loadInputs(wanted);
  return llvm::map_to_vector(wanted, [&](Value value) { return values.lookupOrDefault(value); });
}

} // namespace quench::cpu
