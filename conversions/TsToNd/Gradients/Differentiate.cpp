// Markers are resolved in the order of the text, so a gradient of a gradient finds plain code.
#include "conversions/TsToNd/Gradients/Differentiate.h"

#include "conversions/TsToNd/Gradients/Sweep.h"
#include "conversions/TsToNd/Gradients/Tapes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Dominance.h"

using namespace mlir;

namespace quench::gradients {
namespace {

class Differentiator {
public:
  Differentiator(evaluation::Evaluator &evaluator, func::FuncOp function)
      : e(evaluator), b(evaluator.builder), function(function) {}

  void run() {
    uniteSavedTensors();
    for (Operation *marker : markers({kRequires, kTake, kBackward})) {
      branchOnTensors();
      b.setInsertionPoint(marker);
      b.setLoc(marker->getLoc());
      e.recorder.records = !isDetached(marker);
      if (isMarker(marker, kRequires))
        answer(marker);
      else if (isMarker(marker, kTake))
        take(marker);
      else
        backward(marker);
      marker->erase();
    }
    b.setListener(nullptr);
    for (Operation *marker : markers({kStored})) {
      Value cell = cellOf(marker);
      b.setInsertionPoint(marker);
      marker->getResult(0).replaceAllUsesWith(
          service(b, "get_item", {cell, boxed(b, e.integers.emit(0))}));
    }
    pinHandles();
    removeMarkers();
  }

private:
  SmallVector<Operation *> markers(ArrayRef<StringRef> names) {
    SmallVector<Operation *> found;
    function.walk([&](ts::OperatorCallOp call) {
      if (llvm::is_contained(names, call.getCallee()))
        found.push_back(call);
    });
    return found;
  }

  /// The markers of this name that may have been passed on the way to `op`.
  SmallVector<Operation *> markersBefore(StringRef name, Operation *op, Value renewed = nullptr) {
    return llvm::filter_to_vector(markers(name), [&](Operation *marker) {
      for (Operation *in = marker; in != function; in = in->getParentOp())
        if (isDeadEnd(*in->getBlock()) && !in->getBlock()->findAncestorOpInBlock(*op))
          return false;
      return mayRunBefore(marker, op, renewed);
    });
  }

  void refuse(Operation *marker, const Twine &message, const Twine &advice = "") {
    b.setLoc(marker->getLoc());
    e.refuse(message, advice);
  }

  /// Each read of an attribute has made its tensor anew, though all are one.
  void uniteSavedTensors() {
    DenseMap<Attribute, Value> storages;
    DenseMap<std::tuple<Value, Attribute, Type>, Value> tensors;
    SmallVector<nd::ConstantOp> constants;
    function.walk([&](nd::ConstantOp constant) { constants.push_back(constant); });
    for (nd::ConstantOp constant : constants) {
      Value storage = storages.try_emplace(constant.getElements(), constant).first->second;
      if (storage == constant)
        constant->moveBefore(&function.front(), function.front().begin());
      for (Operation *user : llvm::to_vector(constant->getUsers())) {
        auto view = cast<nd::ViewOp>(user);
        auto [first, isNew] =
            tensors.try_emplace({storage, view.getMapAttr(), view.getType()}, view);
        if (!isNew) {
          view.replaceAllUsesWith(first->second);
          continue;
        }
        view.getSourceMutable().set(storage);
        view->removeAttr(kDetached);
        view->moveAfter(storage.getDefiningOp());
        if (view->hasAttr(kParameter))
          parameters.insert(view);
      }
    }
  }

  /// The two sides of a select may have other sizes, so only the chosen one may get a gradient.
  void branchOnTensors() {
    function.walk([&](arith::SelectOp select) {
      if (!nd::isTensor(select) || !canHaveGradient(select))
        return;
      auto giving = [](Value value) {
        return [value](OpBuilder &inner, Location at) { inner.create<scf::YieldOp>(at, value); };
      };
      select->replaceAllUsesWith(OpBuilder(select).create<scf::IfOp>(
          select.getLoc(), select.getCondition(), giving(select.getTrueValue()),
          giving(select.getFalseValue())));
      select.erase();
    });
  }

  bool surelyRequires(Value tensor, Operation *at, Sharing &sharing, DenseSet<Value> &failed) {
    tensor = itself(tensor);
    bool surely = parameters.contains(tensor);
    for (Operation *watch : markersBefore(kWatch, at, tensor)) {
      if (llvm::none_of(sharing.handles(watch->getOperand(0)),
                        [&](Value handle) { return sharing.handles(tensor).contains(handle); }))
        continue;
      if (flagOf(watch) != true)
        surely = false;
      else if (itself(watch->getOperand(0)) == tensor)
        surely |= DominanceInfo().dominates(watch, at);
    }
    Operation *op = tensor.getDefiningOp();
    if (surely || !op || !failed.insert(tensor).second)
      return surely;
    auto holds = [&](Value source, Operation *user) {
      return nd::isTensor(source) && surelyRequires(source, user, sharing, failed);
    };
    if (auto branch = dyn_cast<scf::IfOp>(op))
      surely =
          llvm::all_of(ArrayRef{branch.thenYield(), branch.elseYield()}, [&](scf::YieldOp end) {
            return holds(end.getOperand(cast<OpResult>(tensor).getResultNumber()), end);
          });
    else if (op->getNumRegions() == 0)
      surely = llvm::any_of(op->getOpOperands(), [&](OpOperand &use) {
        return isDifferentiable(use) && holds(use.get(), op);
      });
    if (surely)
      failed.erase(tensor);
    return surely;
  }

  void answer(Operation *marker) {
    Sharing sharing(function);
    DenseSet<Value> failed;
    bool may = Activity(sharing, parameters, nullptr, marker).flows(marker->getOpOperand(0));
    if (may && !marker->use_empty() &&
        !surelyRequires(marker->getOperand(0), marker, sharing, failed))
      refuse(marker, "only the run could tell whether this tensor requires a gradient");
    marker->getResult(0).replaceAllUsesWith(e.valueOf(e.boolean(may)));
  }

  /// An input on which the method never calls `requires_grad_` has had that done by the caller.
  SmallVector<Adjoint> sweep(Operation *marker, Rules &rules, size_t outputs,
                             ArrayRef<Value> inputs) {
    Sharing sharing(function);
    Activity requiring(sharing, parameters, nullptr, marker);
    Sharing::Origins watched, wanted, born;
    for (Operation *watch : markersBefore(kWatch, marker))
      if (flagOf(watch) != false)
        watched.insert_range(sharing.handles(watch->getOperand(0)));
    for (Value input : inputs)
      wanted.insert_range(sharing.handles(input));
    for (Value handle : wanted)
      if (!watched.contains(handle) || parameters.contains(handle) || requiring.isComputed(handle))
        born.insert(handle);
    Activity activity(sharing, born, &wanted, marker);
    if (activity.doubt && comesBefore(activity.doubt, marker))
      refuse(activity.doubt, "only the run could tell whether this tensor requires a gradient");
    return Sweep(e, rules, sharing, activity, marker, pinned).run(outputs, inputs);
  }

  void take(Operation *marker) {
    size_t count = marker->getNumResults() / 2, outputs = (marker->getNumOperands() - count) / 2;
    auto inputs = llvm::map_to_vector(marker->getOperands().take_back(count), itself);
    Rules rules(e);
    SmallVector<Value> results;
    SmallVector<Adjoint> adjoints = sweep(marker, rules, outputs, inputs);
    for (auto [adjoint, input] : llvm::zip(adjoints, marker->getOperands().take_back(count)))
      results.append(
          {rules.retyped(rules.settled(adjoint, input), input), rules.presence(adjoint)});
    marker->replaceAllUsesWith(results);
  }

  /// A list that holds the `.grad` which a marker reads.
  Value cellOf(Operation *marker) {
    Value tensor = itself(marker->getOperand(0));
    Value &cell = cells[tensor];
    if (cell)
      return cell;
    Operation *op = tensor.getDefiningOp();
    if (!Sharing(function).handles(tensor).contains(tensor) ||
        (isa<nd::ViewOp>(op) && op->getOperand(0).getDefiningOp<nd::ConstantOp>()))
      refuse(marker,
             "`.grad` is not kept for an attribute, or for a tensor that a branch, a loop or a "
             "container picks at run time",
             "use torch.autograd.grad");
    ImplicitLocOpBuilder forward(marker->getLoc(), marker->getContext());
    forward.setInsertionPointAfterValue(tensor);
    Value none = forward.create<rt::BoxOp>(Value(), QUENCH_NONE, 0);
    return cell = service(forward, "new_list", none);
  }

  /// Only the gradients that the method reads are computed.
  void backward(Operation *marker) {
    auto isMarked = [&](Value tensor, StringRef name) {
      return llvm::any_of(markersBefore(name, marker), [&](Operation *other) {
        return itself(other->getOperand(0)) == tensor &&
               (name == kRetain || flagOf(other) != false);
      });
    };
    Sharing sharing(function);
    Activity requiring(sharing, parameters, nullptr, marker);
    llvm::MapVector<Value, Value> leaves;
    for (Operation *read : markers({kStored})) {
      Value tensor = itself(read->getOperand(0));
      bool isRetained = isMarked(tensor, kRetain);
      if (!DominanceInfo().properlyDominates(tensor, marker) ||
          !(isRetained || isMarked(tensor, kWatch)))
        continue;
      if (!isRetained && requiring.isComputed(tensor))
        refuse(read, "`.grad` is read of a tensor that may be no leaf", "call retain_grad on it");
      leaves[tensor] = cellOf(read);
    }
    Rules rules(e);
    SmallVector<Adjoint> adjoints = sweep(marker, rules, marker->getNumOperands() / 2,
                                          llvm::to_vector(llvm::make_first_range(leaves)));
    for (auto [adjoint, leaf] : llvm::zip(adjoints, leaves))
      rules.accumulate(leaf.second, adjoint, leaf.first);
  }

  /// Each use of a view may get a handle of its own. What comes out of a tuple has only one.
  void pinHandles() {
    for (auto [number, tensor] : llvm::enumerate(pinned)) {
      b.setInsertionPointAfterValue(tensor);
      Operation *box = boxed(b, tensor).getDefiningOp();
      box->setAttr("handle", b.getIndexAttr(static_cast<int64_t>(number)));
      Value tuple = service(b, "new_tuple", box->getResults());
      Value item = service(b, "get_item", {tuple, boxed(b, e.integers.emit(0))});
      Value(tensor).replaceAllUsesExcept(b.create<rt::UnboxOp>(tensor.getType(), item), box);
    }
  }

  void removeMarkers() {
    function.walk([](Operation *op) {
      if (isMarker(op, kDeclared))
        op->replaceAllUsesWith(op->getOperands().take_front(op->getNumResults()));
      if (isa<ts::OperatorCallOp>(op))
        return op->erase();
      for (StringRef name : {kOperator, kArgument, kParameter, kSameSizes})
        op->removeAttr(name);
      // It keeps a detached view from being merged with an equal one, whose handle it would share.
      if (!isa<nd::ViewOp>(op))
        op->removeAttr(kDetached);
    });
  }

  evaluation::Evaluator &e;
  ImplicitLocOpBuilder &b;
  func::FuncOp function;
  Sharing::Origins parameters;
  SetVector<Value> pinned;
  DenseMap<Value, Value> cells;
};

} // namespace

void differentiate(evaluation::Evaluator &evaluator, func::FuncOp function) {
  Differentiator(evaluator, function).run();
}

} // namespace quench::gradients
