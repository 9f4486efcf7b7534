// Definitions of the plain dialect, and the sizes of its results.
#include "dialects/plain/IR/Plain.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "dialects/plain/IR/PlainDialect.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/plain/IR/PlainAttributes.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/plain/IR/PlainOps.cpp.inc"

namespace quench::plain {

void PlainDialect::initialize() {
  addAttributes<EndAttr>();
  addOperations<
#define GET_OP_LIST
#include "dialects/plain/IR/PlainOps.cpp.inc"
      >();
}

SmallVector<EndAttr> endsOf(Operation *function, StringRef attribute) {
  auto ends = function->getAttrOfType<ArrayAttr>(attribute);
  return ends ? llvm::to_vector(ends.getAsRange<EndAttr>()) : SmallVector<EndAttr>();
}

/// The tensor and dimension that this one has its size from, if it lists none of its own.
static std::pair<Value, int64_t> modelOf(Value tensor, int64_t dimension) {
  using Model = std::pair<Value, int64_t>;
  if (!tensor.getDefiningOp())
    return {};
  return TypeSwitch<Operation *, Model>(tensor.getDefiningOp())
      .Case<InsertOp, ScatterOp>([&](auto op) { return Model{op.getTarget(), dimension}; })
      .Case([&](OperatorOp op) {
        return Model{op.getModels()[cast<OpResult>(tensor).getResultNumber()], dimension};
      })
      .Case([&](TakeOp op) {
        int64_t inner = dimension - static_cast<int64_t>(op.getDimension());
        int64_t rank = op.getIndices().getType().getRank();
        return inner >= 0 && inner < rank
                   ? Model{op.getIndices(), inner}
                   : Model{op.getSource(), inner < 0 ? dimension : dimension - rank + 1};
      })
      .Default([](Operation *) { return Model(); });
}

std::pair<Value, int64_t> originOfSize(Value tensor, int64_t dimension) {
  std::pair origin(tensor, dimension);
  for (auto model = origin; model.first; model = modelOf(model.first, model.second))
    if (origin = model; !nd::typeOf(model.first).isDynamicDim(model.second))
      break;
  return origin;
}

OpFoldResult knownSize(Value tensor, int64_t dimension) {
  std::tie(tensor, dimension) = originOfSize(tensor, dimension);
  if (nd::TensorType type = nd::typeOf(tensor); !type.isDynamicDim(dimension))
    return Builder(type.getContext()).getI64IntegerAttr(type.getDimSize(dimension));
  unsigned index = nd::typeOf(tensor).getDynamicDimIndex(dimension);
  if (auto op = tensor.getDefiningOp<nd::SizedOp>())
    return op.getSizes()[index];
  if (auto op = tensor.getDefiningOp<SliceOp>())
    return op.getSizes()[index];
  if (auto op = tensor.getDefiningOp<BroadcastOp>())
    return op.getSizes()[index];
  return {};
}

bool hasSize(Value tensor, int64_t dimension, OpFoldResult size) {
  if (OpFoldResult known = knownSize(tensor, dimension))
    return size && isEqualConstantIntOrValue(known, size);
  auto value = dyn_cast_if_present<Value>(size);
  auto query = value ? value.getDefiningOp<nd::SizeOp>() : nullptr;
  return query && originOfSize(tensor, dimension) ==
                      originOfSize(query.getTensor(), static_cast<int64_t>(query.getDimension()));
}

bool hasSizes(Value tensor, ValueRange sizes) {
  return nd::typeOf(tensor).getRank() == std::ssize(sizes) &&
         llvm::all_of(llvm::seq(std::ssize(sizes)),
                      [&](int64_t d) { return hasSize(tensor, d, sizes[d]); });
}

} // namespace quench::plain
