// Broadcasts the factors of attention's scores, and not the scores:
//
//   %s = nd.contract %q, %k                      %rows = nd.view %q by (b, i * s, k)
//   %t = nd.view %s by (b, i * s, j)       =>    %t = nd.contract %rows, %k
//
// Where only the run can tell that a mask has the scores' sizes, they might be broadcast to it.
// They hardly ever are, but the view would keep the matmul and the softmax from sharing their rows.
#include "dialects/nd/Analysis/ObservedStrides.h"
#include "dialects/nd/IR/Nd.h"
#include "dialects/nd/Transforms/Passes.h"

namespace quench {
#define GEN_PASS_DEF_BROADCASTFACTORS
#include "dialects/nd/Transforms/Passes.h.inc"

using namespace mlir;

namespace {

/// How many operations may lie between the matmul and the softmax.
constexpr int kMaxDepth = 24;

/// Whether each index is the same dimension's, perhaps times a symbol.
bool keepsDimensions(nd::ViewOp view) {
  AffineMap map = view.getMap();
  return map.getNumDims() == map.getNumResults() &&
         llvm::all_of(llvm::enumerate(map.getResults()), [](auto entry) {
           AffineExpr index = entry.value();
           if (auto times = dyn_cast<AffineBinaryOpExpr>(index);
               times && times.getKind() == AffineExprKind::Mul &&
               isa<AffineSymbolExpr>(times.getRHS()))
             index = times.getLHS();
           return index == getAffineDimExpr(entry.index(), index.getContext());
         });
}

/// The operations from a batched matmul to this tensor, if nothing else reads their results.
SmallVector<Operation *> pathTo(Value tensor, const AliasGroups &groups,
                                const ObservedStrides &observed, int depth) {
  Operation *op = tensor.getDefiningOp();
  auto isWritten = [&](Value operand) {
    return nd::isTensor(operand) && groups.isWritten(operand);
  };
  if (!op || depth > kMaxDepth || !observed.isPlainValue(tensor) ||
      llvm::any_of(op->getOperands(), isWritten))
    return {};
  if (auto matmul = dyn_cast<nd::ContractOp>(op);
      matmul && matmul.getBatch() > 0 && matmul.getRankOfK() == 1)
    return {op};
  auto view = dyn_cast<nd::ViewOp>(op);
  auto map = dyn_cast<nd::MapOp>(op);
  if (view ? !keepsDimensions(view) : !map || map.countModels())
    return {};
  for (Value input : op->getOperands()) {
    // The softmax itself reads its input twice.
    if (!nd::isTensor(input) || (!input.hasOneUse() && depth > 0) ||
        input.getParentBlock() != op->getBlock())
      continue;
    if (SmallVector<Operation *> path = pathTo(input, groups, observed, depth + 1); !path.empty()) {
      path.push_back(op);
      return path;
    }
  }
  return {};
}

/// Applies what `view` does to some of its dimensions to a factor. The one at `k` stays as it is.
Value viewOfFactor(ImplicitLocOpBuilder &b, nd::ViewOp view, Value factor,
                   ArrayRef<unsigned> dimensions, unsigned k) {
  SmallVector<int64_t> shape;
  SmallVector<Value> sizes;
  SmallVector<AffineExpr> indices;
  for (auto [d, own] : llvm::enumerate(dimensions)) {
    AffineExpr index = b.getAffineDimExpr(d);
    nd::TensorType type = d == k ? nd::typeOf(factor) : view.getType();
    shape.push_back(type.getDimSize(d == k ? k : own));
    indices.push_back(
        d == k ? index : view.getMap().getResult(own).replace(b.getAffineDimExpr(own), index));
    if (ShapedType::isDynamic(shape.back()))
      sizes.push_back(d == k ? b.createOrFold<nd::SizeOp>(b.getI64Type(), factor, k)
                             : view.getSizes()[type.getDynamicDimIndex(own)]);
  }
  return b.create<nd::ViewOp>(
      nd::typeOf(factor).cloneWith(shape, getElementTypeOrSelf(factor)), factor,
      AffineMap::get(shape.size(), view.getSymbols().size(), indices, b.getContext()),
      view.getSymbols(), sizes);
}

/// Computes the path anew at the view's sizes. Its operations become the new ones.
void hoist(nd::ViewOp view, MutableArrayRef<Operation *> path) {
  ImplicitLocOpBuilder b(path[0]->getLoc(), view);
  auto matmul = cast<nd::ContractOp>(path[0]);
  unsigned batch = matmul.getBatch(), last = view.getType().getRank() - 1;
  auto inLeft = llvm::to_vector(llvm::seq(last + 1)),
       inRight = llvm::to_vector(llvm::seq(batch + 1));
  inRight.push_back(last);
  auto typeFor = [&](Value old) {
    return view.getType().cloneWith(view.getType().getShape(), getElementTypeOrSelf(old));
  };
  Value left = viewOfFactor(b, view, matmul.getLeft(), inLeft, last);
  Value right = viewOfFactor(b, view, matmul.getRight(), inRight, batch);
  Value old = matmul;
  Value own = b.create<nd::ContractOp>(typeFor(old), left, right, batch, view.getSizes());
  path[0] = own.getDefiningOp();
  for (Operation *&op : path.drop_front()) {
    auto map = cast<nd::MapOp>(op);
    b.setLoc(map.getLoc());
    auto inputs = llvm::map_to_vector(map.getInputs(), [&](Value input) -> Value {
      return input == old ? own
                          : b.create<nd::ViewOp>(typeFor(input), input, view.getMap(),
                                                 view.getSymbols(), view.getSizes());
    });
    old = map;
    own = b.create<nd::MapOp>(typeFor(old), map.getFunction(), inputs, map.getDense(),
                              view.getSizes());
    op = own.getDefiningOp();
  }
  view.replaceAllUsesWith(own);
}

struct BroadcastFactors : impl::BroadcastFactorsBase<BroadcastFactors> {
  void runOnOperation() override {
    AliasGroups groups(getOperation());
    ObservedStrides observed(getOperation(), groups);
    std::vector<SmallVector<Operation *>> paths;
    DenseSet<Operation *> matmuls;
    getOperation().walk([&](nd::ReduceOp reduce) {
      if (reduce.getReduction() != nd::Reduction::Max)
        return;
      SmallVector<Operation *> path = pathTo(reduce.getInput(), groups, observed, 0);
      auto isBroadcast = [](Operation *op) {
        return isa<nd::ViewOp>(op) && !cast<nd::ViewOp>(op).getSymbols().empty();
      };
      while (!path.empty() && !isBroadcast(path.back()))
        path.pop_back();
      if (!path.empty() && matmuls.insert(path[0]).second)
        paths.push_back(path);
    });
    for (ArrayRef<Operation *> path : paths) {
      SmallVector<Operation *> done;
      for (Operation *op : path)
        if (auto view = dyn_cast<nd::ViewOp>(op))
          hoist(view, done);
        else
          done.push_back(op);
    }
  }
};

} // namespace
} // namespace quench
