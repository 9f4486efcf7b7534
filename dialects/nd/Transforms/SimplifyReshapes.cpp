// A reshape needs its source in memory, and so ends a kernel. Where strides are not observed, this
// turns one that only splits dimensions into a view, and moves one that only merges them past the
// elementwise work on a matmul:
//
//   %y = nd.reshape %matmul             %w = nd.view %bias
//   %z = nd.map add(%y, %bias)    =>    %s = nd.map add(%matmul, %w)
//                                       %z = nd.reshape %s
//
// A device call takes any strides, and so also skips a merge that its views split again, as
// nn.MultiheadAttention has one of the batch and the heads.
#include "dialects/nd/Analysis/ObservedStrides.h"
#include "dialects/nd/Analysis/Reshapes.h"
#include "dialects/nd/Transforms/Passes.h"

namespace quench {
#define GEN_PASS_DEF_SIMPLIFYRESHAPES
#include "dialects/nd/Transforms/Passes.h.inc"

using namespace mlir;

namespace {

class Simplifier {
public:
  explicit Simplifier(ModuleOp module)
      : module(module), groups(module), observed(module, groups),
        b(module.getLoc(), module.getContext()) {}

  // The analyses know values by their addresses, so nothing is erased here.
  void run() {
    SmallVector<Operation *> ops;
    module.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isa<nd::MapOp, nd::ReshapeOp, nd::ContiguousOp>(op) && !observed.of(op->getResult(0)))
        ops.push_back(op);
    });
    for (Operation *op : ops) {
      b.setLoc(op->getLoc());
      b.setInsertionPoint(op);
      if (auto map = dyn_cast<nd::MapOp>(op))
        sinkInto(map);
      else if (auto reshape = dyn_cast<nd::ReshapeOp>(op))
        simplify(reshape);
      else if (nd::isNewTensor(nd::rootOf(op->getOperand(0)).getDefiningOp()) &&
               !groups.isReturned(op->getResult(0)))
        replace(op, b.create<nd::CastOp>(op->getResultTypes(), op->getOperands()));
    }
    module.walk([&](nd::DeviceCallOp call) {
      for (OpOperand &input : call.getInputsMutable())
        skipReshape(input);
    });
  }

private:
  static void replace(Operation *op, Value value) { op->getResult(0).replaceAllUsesWith(value); }

  /// The view of `source` that has the sizes of `model`, if no run merges dimensions.
  Value split(Value source, Value model) {
    std::optional<Polynomials> from = nd::sizesOf(source, symbols),
                               to = nd::sizesOf(model, symbols);
    if (!from || !to)
      return nullptr;
    SmallVector<AffineExpr> indices(from->size(), b.getAffineConstantExpr(0));
    Polynomials steps;
    for (const nd::Run &run : nd::runsOf(*from, *to)) {
      if (run.from.size() > 1)
        return nullptr;
      Polynomial step = 1;
      for (unsigned d : llvm::reverse(run.from.empty() ? ArrayRef<unsigned>() : run.to)) {
        AffineExpr factor = b.getAffineConstantExpr(step.constantTerm());
        if (!step.constant()) {
          factor = b.getAffineSymbolExpr(steps.size());
          steps.push_back(step);
        }
        indices[run.from[0]] = b.getAffineDimExpr(d) * factor + indices[run.from[0]];
        step = step * (*to)[d];
      }
    }
    auto map = AffineMap::get(to->size(), steps.size(), indices, b.getContext());
    return b.create<nd::ViewOp>(shapedLike(model, source), source, map, symbols.emit(b, steps),
                                dynamicSizes(model));
  }

  static Type shapedLike(Value model, Value elements) {
    return nd::typeOf(model).cloneWith(std::nullopt, nd::typeOf(elements).getElementType());
  }

  static ValueRange dynamicSizes(Value tensor) {
    auto op = tensor.getDefiningOp<nd::SizedOp>();
    return op ? ValueRange(op.getSizes()) : ValueRange();
  }

  void simplify(nd::ReshapeOp reshape) {
    Value origin = reshape.getSource();
    if (Value view = split(origin, reshape))
      return replace(reshape, view);
    while (auto view = origin.getDefiningOp<nd::ViewOp>()) {
      if (!nd::isOneToOne(view))
        return;
      origin = view.getSource();
    }
    if (origin.getDefiningOp<nd::ContractOp>() && !groups.isWritten(reshape))
      sinking.insert(reshape);
  }

  /// The map from the tensor's indices to those of its root, unless that has a symbol.
  AffineMap mapToRoot(Value tensor) {
    AffineMap map = b.getMultiDimIdentityMap(nd::typeOf(tensor).getRank());
    for (; tensor != nd::rootOf(tensor); tensor = tensor.getDefiningOp()->getOperand(0))
      if (auto view = tensor.getDefiningOp<nd::ViewOp>())
        map = view.getMap().compose(map);
    return map.getNumSymbols() == 0 ? map : AffineMap();
  }

  /// Shares out an offset among dimensions of these sizes, if no step of the view carries from one
  /// into the next. The offset is linear in the view's indices.
  bool unravel(AffineExpr offset, ArrayRef<int64_t> viewSizes, ArrayRef<int64_t> sizes,
               ArrayRef<unsigned> dimensions, MutableArrayRef<AffineExpr> indices) {
    SmallVector<int64_t> steps(viewSizes.size());
    AffineMap function = AffineMap::get(steps.size(), 0, offset);
    int64_t start = function.compose(steps)[0];
    for (size_t d = 0; d < steps.size(); ++d) {
      SmallVector<int64_t> unit(steps.size());
      unit[d] = 1;
      steps[d] = function.compose(unit)[0] - start;
    }
    if (start < 0 || llvm::any_of(steps, [](int64_t step) { return step < 0; }))
      return false;
    for (unsigned along : llvm::reverse(dimensions)) {
      bool isOutermost = along == dimensions.front();
      int64_t size = isOutermost ? INT64_MAX : sizes[along];
      if (size <= 0)
        return false;
      int64_t reach = start % size;
      indices[along] = b.getAffineConstantExpr(reach);
      start /= size;
      for (auto [d, step] : llvm::enumerate(steps)) {
        if (step % size != 0 && !isOutermost &&
            (viewSizes[d] < 0 || (reach += step % size * (viewSizes[d] - 1)) >= size))
          return false;
        indices[along] = b.getAffineDimExpr(d) * (step % size) + indices[along];
        step /= size;
      }
    }
    return true;
  }

  void skipReshape(OpOperand &use) {
    Value view = use.get();
    auto reshape = nd::rootOf(view).getDefiningOp<nd::ReshapeOp>();
    // Any other source may have strides that make a strict reshape raise.
    if (!reshape || observed.of(reshape) ||
        !nd::isNewTensor(nd::rootOf(reshape.getSource()).getDefiningOp()))
      return;
    Value source = reshape.getSource();
    AffineMap map = mapToRoot(view);
    std::optional<Polynomials> from = nd::sizesOf(source, symbols);
    if (!map || !from)
      return;
    SmallVector<AffineExpr> indices(from->size(), b.getAffineConstantExpr(0));
    for (const nd::Run &run : nd::runsOf(*from, *nd::sizesOf(reshape, symbols))) {
      AffineExpr offset = b.getAffineConstantExpr(0);
      for (unsigned d : run.to) {
        int64_t size = d == run.to.front() ? 1 : reshape.getType().getDimSize(d);
        if (size < 0)
          return;
        offset = offset * size + map.getResult(d);
      }
      if (!unravel(offset, nd::typeOf(view).getShape(), nd::typeOf(source).getShape(), run.from,
                   indices))
        return;
    }
    b.setInsertionPoint(use.getOwner());
    use.set(b.create<nd::ViewOp>(reshape.getLoc(), view.getType(), source,
                                 AffineMap::get(map.getNumDims(), 0, indices, b.getContext()),
                                 ValueRange(), dynamicSizes(view)));
  }

  bool canSink(Value input) {
    return sinking.contains(input.getDefiningOp()) &&
           llvm::all_of(input.getUsers(), llvm::IsaPred<nd::MapOp>);
  }

  void sinkInto(nd::MapOp map) {
    auto found = llvm::find_if(map.getInputs(), [&](Value input) { return canSink(input); });
    if (found == map.getInputs().end() || groups.isWritten(map) || groups.isReturned(map))
      return;
    Value model = (*found).getDefiningOp()->getOperand(0);
    SmallVector<Value> inputs;
    for (Value input : map.getInputs()) {
      Value source =
          sinking.contains(input.getDefiningOp()) ? input.getDefiningOp()->getOperand(0) : Value();
      bool fits = source && nd::sizesOf(source, symbols) == nd::sizesOf(model, symbols);
      inputs.push_back(fits ? source : split(input, model));
      if (!inputs.back())
        return;
    }
    Value result = b.create<nd::MapOp>(shapedLike(model, map), map.getFunction(), inputs,
                                       /*dense=*/false, dynamicSizes(model));
    auto merged = b.create<nd::ReshapeOp>(map.getType(), result, /*strict=*/false, map.getSizes());
    sinking.insert(merged);
    replace(map, merged);
  }

  ModuleOp module;
  AliasGroups groups;
  ObservedStrides observed;
  ImplicitLocOpBuilder b;
  Symbols symbols;
  DenseSet<Operation *> sinking; ///< Reshapes of a matmul, or of elementwise work on one.
};

struct SimplifyReshapes : impl::SimplifyReshapesBase<SimplifyReshapes> {
  void runOnOperation() override { Simplifier(getOperation()).run(); }
};

} // namespace
} // namespace quench
