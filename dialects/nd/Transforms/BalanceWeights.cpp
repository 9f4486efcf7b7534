// Prepares large layers for quantising. The weights of each input lose their mean, and share their
// spread with that input:
//
//   x @ w    =>    (x * r) @ ((w - mean) / r) + sum(x * mean)
//
// A language model's last layer has a few inputs that are huge, and whose weights hardly differ
// between the tokens. Rounding those in a group with the others would drown the differences.
#include "dialects/nd/Analysis/AliasGroups.h"
#include "dialects/nd/IR/Nd.h"
#include "dialects/nd/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace quench {
#define GEN_PASS_DEF_BALANCEWEIGHTS
#include "dialects/nd/Transforms/Passes.h.inc"

using namespace mlir;

namespace {

/// Whether the tensor is a constant, seen in some other shape or dtype.
bool isSaved(Value tensor, const AliasGroups &groups) {
  Operation *op = nd::rootOf(tensor).getDefiningOp();
  auto map = dyn_cast_if_present<nd::MapOp>(op);
  if (!op || groups.isWritten(tensor))
    return false;
  if (isa<nd::ReshapeOp>(op) || (map && map.getFunction() == nd::Function::Cast))
    return isSaved(op->getOperand(0), groups);
  return isa<nd::ConstantOp>(op);
}

/// Makes tensors of f32 that have one shape.
struct Tensors {
  ImplicitLocOpBuilder &b;
  SmallVector<int64_t> shape;
  ValueRange sizes = {};

  Type type(Type element) const { return b.getType<nd::TensorType>(shape, element); }
  Value map(nd::Function function, ValueRange inputs) const {
    Type element = function == nd::Function::Lt ? Type(b.getI1Type()) : b.getF32Type();
    return b.create<nd::MapOp>(type(element), function, inputs, /*dense=*/true, sizes);
  }
  Value fill(double number) const {
    Value value = b.create<arith::ConstantOp>(b.getF64FloatAttr(number));
    return b.create<nd::FillOp>(type(b.getF32Type()), value, sizes);
  }
  /// The source's dimensions become those from `first` on.
  Value spread(Value source, unsigned first) const {
    AffineMap all = b.getMultiDimIdentityMap(shape.size());
    return b.create<nd::ViewOp>(type(b.getF32Type()), source,
                                all.getSliceMap(first, nd::typeOf(source).getRank()), ValueRange(),
                                sizes);
  }
  Value sumOfLast(Value source) const {
    return b.create<nd::ReduceOp>(type(b.getF32Type()), nd::Reduction::Sum, source, sizes);
  }
};

void balance(nd::ContractOp op) {
  using enum nd::Function;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  ArrayRef<int64_t> shape = op.getRight().getType().getShape();
  Tensors weights{b, to_vector(shape)}, inputs{b, {shape[0]}};
  auto meanOf = [&](Value all) {
    return inputs.map(Div, {inputs.sumOfLast(all), inputs.fill(static_cast<double>(shape[1]))});
  };
  // Weights that are all the same, or not all finite, are not scaled.
  auto ifUsable = [&](Value number, double otherwise) {
    Value size = inputs.map(Abs, inputs.map(Log2, inputs.map(Abs, number)));
    return inputs.map(Select,
                      {inputs.map(Lt, {size, inputs.fill(60)}), number, inputs.fill(otherwise)});
  };
  Value mean = ifUsable(meanOf(op.getRight()), 0);
  Value centred = weights.map(Sub, {op.getRight(), weights.spread(mean, 0)});
  Value variance = ifUsable(meanOf(weights.map(Mul, {centred, centred})), 1);
  Value share = inputs.map(Sqrt, inputs.map(Sqrt, variance));

  Tensors result{b, to_vector(op.getType().getShape()), op.getSizes()}, left = result,
                                                                        rows = result;
  left.shape.back() = shape[0];
  rows.shape.pop_back();
  Value x = left.spread(op.getLeft(), 0);
  auto times = [&](Value each) { return left.map(Mul, {x, left.spread(each, rows.shape.size())}); };
  Value shift = rows.sumOfLast(times(mean)), scaled = times(share);
  Value product = b.create<nd::ContractOp>(op.getType(), scaled,
                                           weights.map(Div, {centred, weights.spread(share, 0)}), 0,
                                           op.getSizes());
  op.replaceAllUsesWith(result.map(Add, {product, result.spread(shift, 0)}));
  op.erase();
}

struct BalanceWeights : impl::BalanceWeightsBase<BalanceWeights> {
  using BalanceWeightsBase::BalanceWeightsBase;

  void runOnOperation() override {
    AliasGroups groups(getOperation());
    SmallVector<nd::ContractOp> layers;
    getOperation().walk([&](nd::ContractOp op) {
      nd::TensorType type = op.getRight().getType();
      if (op.getBatch() == 0 && type.getRank() == 2 && type.getElementType().isF32() &&
          type.hasStaticShape() && type.getNumElements() >= minWeights &&
          !op.getType().isDynamicDim(op.getType().getRank() - 1) && isSaved(op.getRight(), groups))
        layers.push_back(op);
    });
    llvm::for_each(layers, balance);
  }
};

} // namespace
} // namespace quench
