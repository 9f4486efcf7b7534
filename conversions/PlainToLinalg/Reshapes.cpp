#include "conversions/PlainToLinalg/Reshapes.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace quench::plain {

static RankedTensorType typeFor(ArrayRef<OpFoldResult> sizes, Value model) {
  return RankedTensorType::get(decomposeMixedValues(sizes).first, getElementTypeOrSelf(model));
}

static Value withType(ImplicitLocOpBuilder &b, Value tensor, Type type) {
  return tensor.getType() == type ? tensor : b.create<tensor::CastOp>(type, tensor);
}

/// A group for each dimension that starts one. The others join the group before them, or the first.
static SmallVector<ReassociationIndices> groupsOf(int64_t rank,
                                                  function_ref<bool(int64_t)> starts) {
  SmallVector<ReassociationIndices> groups(1);
  bool hasStarted = false;
  for (int64_t d : llvm::seq(rank)) {
    if (starts(d) && std::exchange(hasStarted, true))
      groups.emplace_back();
    groups.back().push_back(d);
  }
  return hasStarted ? groups : SmallVector<ReassociationIndices>();
}

static Value collapsed(ImplicitLocOpBuilder &b, Value tensor, function_ref<bool(int64_t)> starts) {
  int64_t rank = cast<ShapedType>(tensor.getType()).getRank();
  SmallVector<ReassociationIndices> groups = groupsOf(rank, starts);
  if (groups.empty())
    tensor =
        withType(b, tensor, typeFor(SmallVector<OpFoldResult>(rank, b.getIndexAttr(1)), tensor));
  return std::ssize(groups) == rank ? tensor : b.create<tensor::CollapseShapeOp>(tensor, groups);
}

static Value expanded(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<OpFoldResult> sizes,
                      function_ref<bool(int64_t)> starts) {
  SmallVector<ReassociationIndices> groups = groupsOf(std::ssize(sizes), starts);
  RankedTensorType type = typeFor(sizes, tensor);
  if (groups.size() == sizes.size())
    return tensor;
  tensor = withType(b, tensor, tensor::CollapseShapeOp::inferCollapsedType(type, groups));
  return b.create<tensor::ExpandShapeOp>(type, tensor, groups, sizes);
}

Value reshaped(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<OpFoldResult> sizes, size_t before,
               size_t after) {
  // Upstream cannot lower a split into several dynamic sizes.
  if (llvm::count_if(sizes.drop_front(before).drop_back(after), llvm::IsaPred<Value>) > 1) {
    Value shape =
        b.create<tensor::FromElementsOp>(getValueOrCreateConstantIndexOp(b, b.getLoc(), sizes));
    return b.create<tensor::ReshapeOp>(typeFor(sizes, tensor), tensor, shape);
  }
  size_t rank = cast<ShapedType>(tensor.getType()).getRank();
  bool hasMiddle = std::min(rank, sizes.size()) > before + after;
  auto startsIn = [&](size_t count) {
    return [=](size_t d) { return d < before + hasMiddle || d >= count - after; };
  };
  return expanded(b, collapsed(b, tensor, startsIn(rank)), sizes, startsIn(sizes.size()));
}

Value rearranged(ImplicitLocOpBuilder &b, Value tensor, AffineMap map,
                 ArrayRef<OpFoldResult> sizes) {
  SmallVector<int64_t> shown, order, added;
  for (AffineExpr index : map.getResults())
    if (auto dimension = dyn_cast<AffineDimExpr>(index))
      shown.push_back(dimension.getPosition());
  tensor = collapsed(b, tensor, [&](int64_t d) { return isa<AffineDimExpr>(map.getResult(d)); });
  SmallVector<OpFoldResult> own;
  for (int64_t d : llvm::seq(std::ssize(sizes))) {
    const int64_t *found = llvm::find(shown, d);
    if (found == shown.end()) {
      added.push_back(d);
      continue;
    }
    order.push_back(found - shown.begin());
    own.push_back(sizes[d]);
  }
  Type element = getElementTypeOrSelf(tensor);
  if (!llvm::is_sorted(order)) {
    SmallVector<OpFoldResult> unordered;
    for (int64_t d : shown)
      unordered.push_back(sizes[d]);
    tensor = b.create<linalg::TransposeOp>(withType(b, tensor, typeFor(unordered, tensor)),
                                           b.create<tensor::EmptyOp>(own, element), order)
                 ->getResult(0);
  }
  if (llvm::all_of(added, [&](int64_t d) { return isOneInteger(sizes[d]); }))
    return expanded(b, tensor, sizes, [&](int64_t d) { return !llvm::is_contained(added, d); });
  return b
      .create<linalg::BroadcastOp>(withType(b, tensor, typeFor(own, tensor)),
                                   b.create<tensor::EmptyOp>(sizes, element), added)
      ->getResult(0);
}

} // namespace quench::plain
