// Markers are resolved one by one, so a gradient of a gradient finds plain code.
#include "conversions/Differentiate/Requests.h"

#include "conversions/Differentiate/Misuse.h"
#include "conversions/Differentiate/Sweep.h"
#include "conversions/Differentiate/Tapes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace quench::autograd {
namespace {

class Differentiator {
public:
  Differentiator(evaluation::Evaluator &evaluator, func::FuncOp function)
      : e(evaluator), b(evaluator.builder), function(function) {}

  Identities run() {
    uniteSavedTensors();
    selectContiguous();
    branchOnTensors();
    Identities identities = findIdentities();
    trackSavedTensors(function, parameters);
    gates = prepare(e, function, parameters);
    possibleLeaves = callersTensors(function);
    possibleLeaves.insert_range(parameters);
    for (Operation *marker : markersInOrder()) {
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
    pinHandles();
    removeMarkers();
    return identities;
  }

private:
  SmallVector<Operation *> markers(ArrayRef<StringRef> names) { return markersIn(function, names); }

  /// A pass in a loop may go through those that follow it, by way of an earlier iteration. So there
  /// the ones that nothing can go through come last.
  SmallVector<Operation *> markersInOrder() {
    SmallVector<Operation *> all = markers({kRequires, kTake, kBackward});
    for (auto *begin = all.begin(), *end = begin; begin != all.end(); begin = end) {
      Operation *loop = outermostLoopAround(*begin);
      end = std::find_if(begin + 1, all.end(),
                         [&](Operation *op) { return !loop || !loop->isAncestor(op); });
      std::stable_partition(begin, end, std::not_fn(isDetached));
    }
    return all;
  }

  Identities findIdentities() {
    Identities found;
    if (markers({kRequires, kTake, kBackward}).empty())
      return found;
    Sharing sharing(function);
    auto add = [&](Value tensor, const Sharing::Origins &origins) {
      if (!canHaveGradient(tensor))
        return;
      found.tensors.insert_range(origins);
      if (origins.contains(nullptr))
        found.fetchedDetails.insert(detailOf(tensor));
    };
    function.walk([&](Operation *op) {
      if (Value target = nd::writtenBy(op); target && !isDetached(op))
        add(baseOf(target), sharing.memory(target, false));
      size_t count = isMarker(op, kTake) ? op->getNumResults() / 2 : isMarker(op, kStored);
      for (Value tensor : isMarker(op, kWatch) ? op->getOperands().take_front()
                                               : op->getOperands().take_back(count))
        add(tensor, sharing.handles(tensor));
    });
    return found;
  }

  void refuse(Operation *marker, const Twine &message, const Twine &advice = "") {
    b.setLoc(marker->getLoc());
    e.refuse(message, advice);
  }

  /// Each read of an attribute has made its tensor anew, though all are one.
  void uniteSavedTensors() {
    DenseMap<Attribute, Value> storages;
    DenseMap<std::tuple<Value, Attribute, Type, Attribute>, Value> tensors;
    SmallVector<nd::ConstantOp> constants;
    function.walk([&](nd::ConstantOp constant) { constants.push_back(constant); });
    for (nd::ConstantOp constant : constants) {
      Value storage = storages.try_emplace(constant.getElements(), constant).first->second;
      if (storage == constant)
        constant->moveBefore(&function.front(), function.front().begin());
      for (Operation *user : llvm::to_vector(constant->getUsers())) {
        auto view = cast<nd::ViewOp>(user);
        auto [first, isNew] = tensors.try_emplace(
            {storage, view.getMapAttr(), view.getType(), view->getAttr(kParameter)}, view);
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

  /// `x.contiguous()` may be `x` itself. As an input, it then has the gradient of all uses of `x`;
  /// and under no_grad, only then does a gradient pass through it.
  void selectContiguous() {
    Sharing sharing(function);
    Sharing::Origins inputs;
    for (Operation *op : markers({kTake, kStored}))
      for (Value input :
           op->getOperands().take_back(isMarker(op, kTake) ? op->getNumResults() / 2 : 1))
        inputs.insert_range(sharing.handles(input));
    SmallVector<std::tuple<Value, nd::ContiguousOp, Value>> doubtful;
    function.walk([&](nd::ContiguousOp copy) {
      if (operatorOf(copy) != kContiguous || !canHaveGradient(copy))
        return;
      // Channels last is a view of a contiguous view.
      auto isPart = [](Operation *op) {
        return isa<nd::ViewOp>(op) && operatorOf(op) == kContiguous;
      };
      auto last = llvm::find_if(copy->getUsers(), isPart);
      bool isViewed = last != copy->user_end() && copy.getSource().getDefiningOp<nd::ViewOp>() &&
                      isPart(copy.getSource().getDefiningOp());
      Operation *first = isViewed ? copy.getSource().getDefiningOp() : copy;
      Value source = first->getOperand(0),
            result = (isViewed ? *last : copy.getOperation())->getResult(0);
      auto reads = [&](Operation *user) {
        return user != first && !isa<nd::SizeOp, nd::StrideOp>(user) && !isMarker(user, kWatch);
      };
      if (isDetached(copy) ||
          (inputs.contains(result) &&
           (llvm::any_of(source.getUsers(), reads) || !sharing.handles(source).contains(source))))
        doubtful.emplace_back(source, copy, result);
    });
    // The later ones first, as one may be the source of the next.
    for (auto [source, copy, result] : llvm::reverse(doubtful)) {
      SmallVector<OpOperand *> uses(llvm::make_pointer_range(result.getUses()));
      b.setInsertionPointAfterValue(result);
      b.setLoc(result.getLoc());
      Value isItself = Rules(e).isContiguous(copy.getSource());
      if (source.getType() != result.getType())
        source = b.create<nd::CastOp>(result.getType(), source);
      Value either = b.create<arith::SelectOp>(isItself, source, result);
      for (OpOperand *use : uses)
        use->set(either);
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

  /// For what a gradient goes into, once that is written.
  void answer(Operation *marker) {
    Sharing sharing(function);
    OpOperand &tensor = marker->getOpOperand(0);
    auto may = [&] { return Activity(sharing, possibleLeaves, nullptr, marker).flows(tensor); };
    if (!may())
      tensor.set(viewedTensor(tensor.get()));
    bool truth = may();
    if (truth && !marker->use_empty() &&
        !Requirements(function, sharing, parameters).isSure(tensor.get(), marker))
      refuse(marker, "only the run could tell whether this tensor requires a gradient");
    marker->getResult(0).replaceAllUsesWith(e.valueOf(e.boolean(truth)));
  }

  /// A view from no_grad shows its base's `requires_grad`, but LibTorch gives it no gradient.
  bool isOutsideGraph(Value handle, Sharing &sharing) {
    Operation *op = handle ? handle.getDefiningOp() : nullptr;
    return op && isDetached(op) && llvm::none_of(inPlaceWrites(function), [&](Operation *write) {
             return !isDetached(write) && sharing.mayOverlap(handle, write);
           });
  }

  /// An input is a leaf from its making on, unless only the method can have set its flag.
  SmallVector<Adjoint> sweep(Operation *marker, Rules &rules, size_t outputs,
                             ArrayRef<Value> inputs) {
    Sharing sharing(function);
    Activity possibly(sharing, possibleLeaves, nullptr, marker);
    // Only now can an earlier gradient be seen to be a constant.
    if (std::exchange(hasGraphOfGradient, hasGraphOfGradient || !isDetached(marker)) &&
        llvm::any_of(marker->getOpOperands().take_front(outputs),
                     [&](OpOperand &output) { return !possibly.flows(output); }))
      e.raise("", e.text("an output does not require a gradient"));
    Sharing::Origins watched, wanted, born;
    for (Operation *watch : markersBefore(kWatch, marker))
      if (flagOf(watch) != false)
        watched.insert_range(sharing.handles(watch->getOperand(0)));
    for (Value input : inputs)
      wanted.insert_range(sharing.handles(input));
    for (Value handle : wanted)
      if (watched.contains(handle) ? possibleLeaves.contains(handle) || possibly.isComputed(handle)
                                   : !isOutsideGraph(handle, sharing))
        born.insert(handle);
    Activity activity(sharing, born, &wanted, marker);
    return Sweep(e, rules, sharing, activity, gates, marker, pinned).run(outputs, inputs);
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
    for (auto [old, result] : llvm::zip(marker->getResults(), results))
      if (pinned.remove(old))
        pinned.insert(itself(result));
    marker->replaceAllUsesWith(results);
  }

  void backward(Operation *marker) {
    auto outputs = static_cast<size_t>(marker->getAttrOfType<IntegerAttr>(kOutputs).getInt());
    ValueRange triples = marker->getOperands().drop_front(2 * outputs);
    SmallVector<Value> leaves;
    for (size_t first = 0; first < triples.size(); first += 3)
      leaves.push_back(itself(triples[first]));
    Rules rules(e);
    SmallVector<Adjoint> adjoints = sweep(marker, rules, outputs, leaves);
    for (auto [index, adjoint] : llvm::enumerate(adjoints)) {
      Value adds = b.createOrFold<arith::AndIOp>(triples[3 * index + 2], rules.presence(adjoint));
      rules.accumulate(triples[3 * index + 1], {adjoint.value, adds}, leaves[index]);
    }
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
      for (StringRef name : {kOperator, kArgument, kParameter, kSameSizes, kDetach, kSealed})
        op->removeAttr(name);
      // It keeps a detached view from being merged with an equal one, whose handle it would share.
      if (!isa<nd::ViewOp>(op))
        op->removeAttr(kDetached);
    });
  }

  evaluation::Evaluator &e;
  ImplicitLocOpBuilder &b;
  func::FuncOp function;
  Sharing::Origins parameters, possibleLeaves;
  Gates gates;
  bool hasGraphOfGradient = false;
  SetVector<Value> pinned;
};

} // namespace

Identities differentiate(evaluation::Evaluator &evaluator, func::FuncOp function) {
  return Differentiator(evaluator, function).run();
}

} // namespace quench::autograd
