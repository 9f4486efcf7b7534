// Parts the strides that LibTorch would give a tensor from the tensor itself. Afterwards a `like`
// is left only where the program can tell strides that are not row-major, and its one model is the
// runtime's layout for it. The tensors that only decide those strides stay free to fuse:
//
//   %y = nd.map exp(%x)              %layout = rt.call "result_layout"(<strides of %x>)
//   %z = nd.map neg(%y)        =>    %y = nd.map exp(%x)
//   nd.stride %z[0]                  %z = nd.map like(%layout, nd.map neg(%y))
//
// The same layouts give `view` its error, and a method's results their strides.
#include "dialects/nd/Analysis/ObservedStrides.h"
#include "dialects/nd/Analysis/Reshapes.h"
#include "dialects/nd/Transforms/Passes.h"
#include "dialects/nd/Transforms/Strides/Overlaps.h"
#include "dialects/nd/Transforms/Strides/Results.h"
#include "dialects/nd/Transforms/Strides/TorchLayouts.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Support/DType.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Iterators.h"

namespace quench {
#define GEN_PASS_DEF_RESOLVESTRIDES
#include "dialects/nd/Transforms/Passes.h.inc"
} // namespace quench

using namespace mlir;

namespace quench {
namespace {

/// Which aliases may lie between a copy and the new tensor that takes its place.
enum class Between { Nothing, Reshapes, ReshapesAndPermutations };

/// What makes the last input of a copy, if nothing else can have that.
Operation *soleValuesOf(nd::MapOp copy, Between between = Between::Nothing) {
  auto mayLieBetween = [&](Operation *op) {
    auto view = dyn_cast_if_present<nd::ViewOp>(op);
    return view ? between == Between::ReshapesAndPermutations && nd::isOneToOne(view)
                : between != Between::Nothing && isa_and_present<nd::ReshapeOp>(op);
  };
  Value values = copy.getInputs().back();
  if (values.getType() != copy.getType())
    return nullptr;
  while (values.hasOneUse() && mayLieBetween(values.getDefiningOp()))
    values = values.getDefiningOp()->getOperand(0);
  bool isSole = nd::isNewTensor(values.getDefiningOp()) && values.hasOneUse() &&
                values.getParentBlock() == copy->getBlock();
  return isSole ? values.getDefiningOp() : nullptr;
}

class Resolver {
public:
  explicit Resolver(ModuleOp module)
      : module(module), groups(module), observed(module, groups),
        b(module.getLoc(), module.getContext()), layouts(b) {
    module.walk([&](Operation *op) {
      if (isa<scf::IfOp>(op) || (isa<nd::NdDialect>(op->getDialect()) && op->getNumResults() == 1 &&
                                 nd::isTensor(op->getResult(0))))
        ops.push_back(op);
    });
  }

  // The analyses know values by their addresses, so nothing is erased before the end.
  void run() {
    std::vector<ReturnedTensor> results = findReturnedTensors(module, groups);
    demandObserved();
    for (Operation *op : ops)
      if (needsCheck(op))
        demand(op->getOperand(0), Need::Known);
    for (const ReturnedTensor &result : results)
      demand(result.root, Need::Optional);

    for (Value tensor : demanded)
      if (!TorchLayouts::isDerived(tensor) && (isExact(tensor) || rt::isArgument(tensor))) {
        b.setInsertionPointAfterValue(tensor);
        layouts.read(tensor);
      }
    for (Operation *op : ops)
      isa<scf::IfOp>(op) ? visitBranch(cast<scf::IfOp>(op)) : visit(op);
    for (const ReturnedTensor &result : results)
      restride(result);
    for (auto [op, layout] : laidOut)
      layOut(op, layout);
    std::erase_if(ops, llvm::IsaPred<scf::IfOp>);
    layouts.passThroughBranches();
    dropModels();
  }

private:
  /// Behind a loop or a container, a layout is known only if the tensors that pass through really
  /// get it. It can be followed through a branch without that.
  enum class Need { Optional, Known, Exact };

  /// Whether the tensor really gets LibTorch's strides.
  bool isExact(Value tensor) const {
    return observed.of(tensor) || exact.contains(groups.of(tensor));
  }

  bool needsCheck(Operation *op) {
    auto view = dyn_cast<nd::ReshapeOp>(op);
    return view && view.getStrict() && !observed.of(view) &&
           !rt::isArgument(nd::rootOf(view.getSource())) && !layouts.onlySplits(view);
  }

  void demand(Value tensor, Need need) {
    SmallVector<Value> pending{tensor};
    while (!pending.empty()) {
      Value next = pending.pop_back_val();
      if (!demanded.insert(next))
        continue;
      bool isChoice = next.getDefiningOp<scf::IfOp>() && need != Need::Exact;
      if (auto copy = next.getDefiningOp<nd::ContiguousOp>();
          copy && need == Need::Known && nd::ruleOf(copy) == nd::StrideRule::Contiguous)
        continue;
      if (TorchLayouts::isDerived(next))
        llvm::append_range(pending, TorchLayouts::sourcesOf(next));
      else if (isChoice && !isExact(next))
        llvm::append_range(pending, TorchLayouts::choicesOf(next));
      else if (need != Need::Optional && !rt::isArgument(next) &&
               exact.insert(groups.of(next)).second) {
        llvm::append_range(pending, members.lookup(groups.of(next)));
      }
    }
  }

  void demandObserved() {
    for (Operation *op : ops)
      if (nd::isNewTensor(op))
        members[groups.of(op->getResult(0))].push_back(op->getResult(0));
    for (Operation *op : ops)
      if (nd::isNewTensor(op) && observed.of(op->getResult(0)))
        demand(op->getResult(0), Need::Exact);
  }

  /// A `like` that gets its layout before its values are computed can have them written in place.
  static Operation *earliestPlace(Operation *op) {
    auto like = dyn_cast<nd::MapOp>(op);
    Operation *values = like && like.countModels() ? soleValuesOf(like) : nullptr;
    bool isReady = values && llvm::all_of(op->getOperands(), [&](Value operand) {
                     Operation *origin = operand.getDefiningOp();
                     return !origin || origin == values || origin->getBlock() != op->getBlock() ||
                            origin->isBeforeInBlock(values);
                   });
    return isReady ? values : op;
  }

  void visitBranch(scf::IfOp branch) {
    b.setLoc(branch.getLoc());
    for (Value result : branch.getResults())
      if (demanded.contains(result) && !isExact(result))
        layouts.join(result);
  }

  void visit(Operation *op) {
    Value result = op->getResult(0);
    b.setLoc(op->getLoc());
    b.setInsertionPoint(op);
    if (needsCheck(op))
      layouts.checkView(cast<nd::ReshapeOp>(op));
    if (!demanded.contains(result) || !TorchLayouts::isDerived(result))
      return;
    bool isLaidOut = nd::isNewTensor(op) && isExact(result);
    if (isLaidOut)
      b.setInsertionPoint(earliestPlace(op));
    layouts.derive(result);
    if (const TorchLayouts::Layout *layout = layouts.find(result); isLaidOut && !layout->isOrdered)
      laidOut.emplace_back(cast<nd::MapOp>(op), layouts.handleOf(*layout, result.getType()));
  }

  /// Kernels write a result in row-major order, which nearly always is LibTorch's too.
  void restride(const ReturnedTensor &result) {
    const TorchLayouts::Layout *layout = layouts.find(result.root);
    if (!layout || layout->isOrdered || layout->isRowMajor || isExact(result.root))
      return;
    b.setLoc(result.root.getLoc());
    b.setInsertionPoint(result.uses.front()->getOwner());
    nd::TensorType type = nd::typeOf(result.root);
    Value box =
        b.create<rt::BoxOp>(result.root, QUENCH_TENSOR,
                            runtime::tensorDetail(dtypeOf(type.getElementType()), type.getRank()));
    box = layouts.call("restride", {box}, layouts.stridesOf(*layout));
    result.replaceRoot(b, b.create<rt::UnboxOp>(type, box));
  }

  void layOut(nd::MapOp map, Value layout) {
    if (map.countModels()) {
      map.getInputsMutable().assign({layout, map.getInputs().back()});
    } else {
      b.setInsertionPointAfter(map);
      auto like = b.create<nd::MapOp>(map.getLoc(), map.getType(), nd::Function::Like,
                                      ValueRange{layout, map}, /*dense=*/false, map.getSizes());
      map.getResult().replaceAllUsesExcept(like, like);
      map = like;
    }
    map.setRule(nd::StrideRule::Preserve);
    kept.insert(map);
  }

  /// A result, and a layer's output, must stay free to be stored in the order of its own
  /// dimensions.
  Between whatMayLieBefore(nd::MapOp copy) const {
    if (copy.getDense() || isExact(copy) || groups.isWritten(copy))
      return Between::Nothing;
    return groups.isReturned(copy) || nd::ruleOf(copy) >= nd::StrideRule::AnyChannelsLast
               ? Between::Reshapes
               : Between::ReshapesAndPermutations;
  }

  /// Any other `like` is a copy, as is a `dense`, and needless if nothing else has its operand.
  void dropModels() {
    DenseMap<Operation *, Between> copies;
    for (Operation *op : ops) {
      auto map = dyn_cast<nd::MapOp>(op);
      bool isDenseCopy = map && map.getDense() && map.getFunction() == nd::Function::Cast;
      if (!map || (!map.countModels() && !isDenseCopy) || kept.contains(map))
        continue;
      copies[map] = whatMayLieBefore(map);
      map.getInputsMutable().erase(0, map.countModels());
      map.setFunction(nd::Function::Cast);
      map.setRule(std::nullopt);
    }
    module.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
      if (op->getNumRegions() == 0 && isOpTriviallyDead(op))
        op->erase();
    });
    module.walk([&](nd::MapOp map) {
      if (auto copy = copies.find(map); copy != copies.end() && soleValuesOf(map, copy->second)) {
        map.replaceAllUsesWith(map.getInputs()[0]);
        map.erase();
      }
    });
  }

  ModuleOp module;
  AliasGroups groups;
  ObservedStrides observed;
  ImplicitLocOpBuilder b;
  TorchLayouts layouts;
  std::vector<Operation *> ops; ///< Those of nd that give a tensor, in order.
  DenseMap<AliasGroups::Group, SmallVector<Value>> members; ///< The new tensors.
  DenseSet<AliasGroups::Group> exact;
  SetVector<Value> demanded;
  std::vector<std::pair<nd::MapOp, Value>> laidOut;
  DenseSet<Operation *> kept;
};

struct ResolveStrides : impl::ResolveStridesBase<ResolveStrides> {
  void runOnOperation() override {
    checkOverlaps(getOperation());
    Resolver(getOperation()).run();
  }
};

} // namespace
} // namespace quench
