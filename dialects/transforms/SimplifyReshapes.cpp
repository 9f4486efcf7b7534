// A reshape needs its source in memory, and so ends a kernel. Where strides are not observed, this
// turns one that only splits dimensions into a view, and moves one that only merges them past the
// elementwise work on a product:
//
//   %y = nd.reshape %product            %w = nd.view %bias
//   %z = nd.map add(%y, %bias)    =>    %s = nd.map add(%product, %w)
//                                       %z = nd.reshape %s
#include "dialects/Passes.h"
#include "dialects/nd/Reshapes.h"
#include "dialects/transforms/ObservedStrides.h"

namespace quench {
#define GEN_PASS_DEF_SIMPLIFYRESHAPES
#include "dialects/Passes.h.inc"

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
      else if (nd::isFresh(nd::rootOf(op->getOperand(0)).getDefiningOp()) &&
               !groups.isReturned(op->getResult(0)))
        replace(op, b.create<nd::CastOp>(op->getResultTypes(), op->getOperands()));
    }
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
                                openSizes(model));
  }

  static Type shapedLike(Value model, Value elements) {
    return nd::typeOf(model).cloneWith(std::nullopt, nd::typeOf(elements).getElementType());
  }

  static ValueRange openSizes(Value tensor) {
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
                                       /*dense=*/false, openSizes(model));
    auto merged = b.create<nd::ReshapeOp>(map.getType(), result, /*strict=*/false, map.getSizes());
    sinking.insert(merged);
    replace(map, merged);
  }

  ModuleOp module;
  AliasGroups groups;
  ObservedStrides observed;
  ImplicitLocOpBuilder b;
  Symbols symbols;
  DenseSet<Operation *> sinking; ///< Reshapes of a product, or of elementwise work on one.
};

struct SimplifyReshapes : impl::SimplifyReshapesBase<SimplifyReshapes> {
  void runOnOperation() override { Simplifier(getOperation()).run(); }
};

} // namespace
} // namespace quench
