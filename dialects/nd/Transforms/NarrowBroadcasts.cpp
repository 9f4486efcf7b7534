// Does elementwise work on broadcasts before they are broadcast, and so once for each element:
//
//   %wide = nd.view %index by (i, j) -> (i)         %small = nd.map cast(%index)
//   %y = nd.map cast(%wide)                   =>    %y = nd.view %small by (i, j) -> (i)
//
// A scatter by an expanded index then sees that it writes whole rows. The largest or the least of
// a broadcast is likewise sought among its different elements.
#include "dialects/nd/Analysis/ObservedStrides.h"
#include "dialects/nd/IR/Nd.h"
#include "dialects/nd/Transforms/Passes.h"

#include "llvm/ADT/SmallBitVector.h"

namespace quench {
#define GEN_PASS_DEF_NARROWBROADCASTS
#include "dialects/nd/Transforms/Passes.h.inc"

using namespace mlir;

namespace {

/// With fewer copies of each element, fusing the work is worth more.
constexpr int64_t kMinCopies = 8;

/// Whether nothing can tell that the tensor's elements share their memory.
bool isOnlyRead(Value tensor) {
  return llvm::all_of(tensor.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isa<nd::ViewOp, nd::CastOp>(user))
      return isOnlyRead(user->getResult(0));
    return nd::isNewTensor(user) || (nd::writtenBy(user) && use.getOperandNumber() > 0);
  });
}

/// The dimensions along which the tensor's elements may differ.
llvm::SmallBitVector varyingDimensions(Value tensor) {
  auto rank = static_cast<unsigned>(nd::typeOf(tensor).getRank());
  if (auto same = tensor.getDefiningOp<nd::CastOp>())
    return varyingDimensions(same.getSource());
  auto view = tensor.getDefiningOp<nd::ViewOp>();
  bool isUniform = tensor.getDefiningOp<nd::FillOp>() && isOnlyRead(tensor);
  llvm::SmallBitVector varying(rank, !view && !isUniform);
  if (view) {
    llvm::SmallBitVector inSource = varyingDimensions(view.getSource());
    for (unsigned along : inSource.set_bits())
      for (unsigned d = 0; d < rank; ++d)
        if (view.getMap().getResult(along).isFunctionOfDim(d))
          varying.set(d);
  }
  return varying;
}

/// The shape with 1 for each fixed size from `first` on along which no tensor varies.
std::optional<SmallVector<int64_t>> narrowedShape(ArrayRef<int64_t> shape, ValueRange tensors,
                                                  size_t first) {
  llvm::SmallBitVector varying(shape.size());
  for (Value tensor : tensors)
    varying |= varyingDimensions(tensor);
  SmallVector<int64_t> narrow(shape);
  int64_t copies = 1;
  for (size_t d = first; d < shape.size(); ++d)
    if (!varying[d] && shape[d] > 1)
      copies = std::min(copies, kMinCopies) * std::min(std::exchange(narrow[d], 1), kMinCopies);
  return copies >= kMinCopies && varying.any() ? std::optional(narrow) : std::nullopt;
}

Type shaped(Value tensor, ArrayRef<int64_t> shape) {
  return nd::typeOf(tensor).cloneWith(shape, nd::typeOf(tensor).getElementType());
}

Value corner(ImplicitLocOpBuilder &b, Value tensor, ArrayRef<int64_t> shape, ValueRange sizes) {
  return b.create<nd::ViewOp>(shaped(tensor, shape), tensor, b.getMultiDimIdentityMap(shape.size()),
                              ValueRange(), sizes);
}

void narrow(nd::MapOp map) {
  auto shape = narrowedShape(map.getType().getShape(), map.getInputs(), 0);
  if (!shape || map.countModels() || !isOnlyRead(map))
    return;
  ImplicitLocOpBuilder b(map.getLoc(), map);
  auto inputs = llvm::map_to_vector(
      map.getInputs(), [&](Value input) { return corner(b, input, *shape, map.getSizes()); });
  Value small = b.create<nd::MapOp>(shaped(map, *shape), map.getFunction(), inputs,
                                    /*dense=*/false, map.getSizes());
  SmallVector<AffineExpr> indices;
  for (auto [d, size] : llvm::enumerate(*shape))
    indices.push_back(size == 1 ? b.getAffineConstantExpr(0) : b.getAffineDimExpr(d));
  map->replaceAllUsesWith(b.create<nd::ViewOp>(
      map.getType(), small, AffineMap::get(indices.size(), 0, indices, b.getContext()),
      ValueRange(), map.getSizes()));
}

void narrow(nd::ReduceOp reduce) {
  Value input = reduce.getInput();
  auto sized = input.getDefiningOp<nd::SizedOp>();
  auto shape = narrowedShape(nd::typeOf(input).getShape(), input, reduce.getType().getRank());
  if (!shape || !sized ||
      !llvm::is_contained({nd::Reduction::Max, nd::Reduction::Min}, reduce.getReduction()))
    return;
  ImplicitLocOpBuilder b(reduce.getLoc(), reduce);
  reduce.getInputMutable().set(corner(b, input, *shape, sized.getSizes()));
}

struct NarrowBroadcasts : impl::NarrowBroadcastsBase<NarrowBroadcasts> {
  // The analyses know values by their addresses, so nothing is erased here.
  void runOnOperation() override {
    AliasGroups groups(getOperation());
    ObservedStrides observed(getOperation(), groups);
    getOperation().walk([&](Operation *op) {
      if (auto map = dyn_cast<nd::MapOp>(op); map && observed.isPlainValue(map))
        narrow(map);
      else if (auto reduce = dyn_cast<nd::ReduceOp>(op))
        narrow(reduce);
    });
  }
};

} // namespace
} // namespace quench
