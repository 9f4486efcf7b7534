// Vector loads and stores at any stride.
#include "conversions/LinalgToCpu/VectorCode.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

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

} // namespace quench::cpu
