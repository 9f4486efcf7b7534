#include "dialects/plain/IR/Builder.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace quench::plain {

Value PlainBuilder::product(ValueRange factors) {
  Value result = integer(1);
  for (Value factor : factors)
    result = mul(factor, result);
  return result;
}

Value PlainBuilder::placeholder(Type type) {
  auto tensor = dyn_cast<nd::TensorType>(type);
  if (!tensor)
    return create<arith::ConstantOp>(getZeroAttr(type));
  Value zero = integer(0);
  return create<nd::FillOp>(type, zero, Values(tensor.getNumDynamicDims(), zero));
}

void PlainBuilder::require(Value condition, const Twine &message) {
  if (!matchPattern(condition, m_One()))
    create<cf::AssertOp>(condition, message.str());
}

Value PlainBuilder::size(Value tensor, int64_t dimension) {
  OpFoldResult known = knownSize(tensor, dimension);
  if (!known) {
    std::tie(tensor, dimension) = originOfSize(tensor, dimension);
    return create<nd::SizeOp>(tensor, dimension);
  }
  return isa<Value>(known) ? cast<Value>(known) : integer(getConstantIntValue(known).value_or(0));
}

Values PlainBuilder::sizes(Value tensor) {
  return llvm::map_to_vector(llvm::seq(nd::typeOf(tensor).getRank()),
                             [&](int64_t d) { return size(tensor, d); });
}

std::pair<nd::TensorType, Values> PlainBuilder::shaped(Type element, ValueRange all) {
  SmallVector<int64_t> shape;
  Values dynamic;
  for (Value size : all) {
    // A negative size lies behind a check that fails.
    int64_t fixed = getConstantIntValue(size).value_or(-1);
    shape.push_back(fixed < 0 ? ShapedType::kDynamic : fixed);
    if (fixed < 0)
      dynamic.push_back(size);
  }
  return {getType<nd::TensorType>(shape, element), dynamic};
}

Value PlainBuilder::map(nd::Function function, ValueRange inputs, Type element) {
  return sized<nd::MapOp>(element ? element : getElementTypeOrSelf(inputs.back()),
                          sizes(inputs.back()), function, inputs, /*dense=*/false);
}

Value PlainBuilder::load(Value tensor, ValueRange indices) {
  return create<nd::LoadOp>(getElementTypeOrSelf(tensor), tensor, indices);
}

Value PlainBuilder::reduce(nd::Reduction reduction, Value tensor) {
  return load(sized<nd::ReduceOp>(getElementTypeOrSelf(tensor), {}, reduction, tensor), {});
}

Value PlainBuilder::vector(ValueRange numbers, Type element) {
  if (numbers.empty())
    return sized<nd::FillOp>(element, integer(0), integer(0));
  Value one = integer(1);
  return concat(llvm::map_to_vector(numbers, [&](Value number) { return fill(number, one); }), 0);
}

Value PlainBuilder::concat(ValueRange tensors, int64_t dimension) {
  Values parts = llvm::filter_to_vector(
      tensors, [&](Value part) { return !isZeroInteger(size(part, dimension)); });
  if (parts.size() < 2)
    return parts.empty() ? tensors[0] : parts[0];
  Values all = sizes(parts[0]);
  for (Value part : llvm::drop_begin(parts))
    all[dimension] = add(all[dimension], size(part, dimension));
  return sized<nd::ConcatOp>(getElementTypeOrSelf(parts[0]), all, parts, dimension);
}

Value PlainBuilder::reshape(Value tensor, ValueRange sizes) {
  while (!hasSizes(tensor, sizes) && tensor.getDefiningOp<nd::ReshapeOp>())
    tensor = tensor.getDefiningOp()->getOperand(0);
  return hasSizes(tensor, sizes)
             ? tensor
             : sized<nd::ReshapeOp>(getElementTypeOrSelf(tensor), sizes, tensor, false);
}

Value PlainBuilder::withType(Value tensor, Type type) {
  if (tensor.getType() == type)
    return tensor;
  Values dynamic;
  for (auto [d, extent] : llvm::enumerate(cast<nd::TensorType>(type).getShape()))
    if (ShapedType::isDynamic(extent))
      dynamic.push_back(size(tensor, static_cast<int64_t>(d)));
  return create<nd::CastOp>(type, tensor, dynamic);
}

Value PlainBuilder::slice(Value tensor, int64_t dimension, Value start, Value count) {
  if (hasSize(tensor, dimension, count))
    return tensor;
  Values all = sizes(tensor), starts(all.size(), integer(0));
  all[dimension] = count;
  starts[dimension] = start;
  return sized<SliceOp>(getElementTypeOrSelf(tensor), all, tensor, starts,
                        SmallVector<int64_t>(all.size(), 1));
}

Value PlainBuilder::take(Value tensor, Value indices, int64_t dimension) {
  nd::TensorType type = nd::typeOf(tensor);
  SmallVector<int64_t> shape(type.getShape().take_front(dimension));
  llvm::append_range(shape, nd::typeOf(indices).getShape());
  llvm::append_range(shape, type.getShape().drop_front(dimension + 1));
  return create<TakeOp>(type.cloneWith(shape, type.getElementType()), tensor, indices, dimension);
}

Value PlainBuilder::spread(Value tensor, ArrayRef<unsigned> dimensions, ValueRange sizes) {
  auto map = AffineMap::getMultiDimMapWithTargets(sizes.size(), dimensions, getContext());
  if (map.isIdentity())
    return tensor;
  return sized<nd::ViewOp>(getElementTypeOrSelf(tensor), sizes, tensor, map, ValueRange());
}

Value PlainBuilder::offsets(ValueRange indices, ValueRange sizes) {
  auto wide = [&](Value index) {
    return getElementTypeOrSelf(index).isInteger(64) ? index
                                                     : map(nd::Function::Cast, index, getI64Type());
  };
  Value sum = wide(indices[0]);
  for (auto [index, extent] : llvm::drop_begin(llvm::zip_equal(indices, sizes))) {
    Value scaled = map(nd::Function::Mul, {fill(extent, this->sizes(sum)), sum});
    sum = map(nd::Function::Add, {wide(index), scaled});
  }
  return sum;
}

Value PlainBuilder::scatter(Value target, ValueRange indices, Value source,
                            std::optional<nd::Reduction> reduction) {
  Values whole = sizes(target);
  Value places = indices.empty() ? fill(integer(0), sizes(source)) : offsets(indices, whole);
  Value flat = create<ScatterOp>(flatten(source), flatten(target), flatten(places),
                                 reduction ? getStringAttr(stringifyEnum(*reduction)) : nullptr);
  return withType(reshape(flat, whole), target.getType());
}

} // namespace quench::plain
