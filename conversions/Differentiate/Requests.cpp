// Requests are answered one by one, so a gradient of a gradient finds plain code.
#include "conversions/Differentiate/Requests.h"

#include "conversions/Differentiate/Misuse.h"
#include "conversions/Differentiate/Sweep.h"
#include "conversions/Differentiate/Tapes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace quench::autograd {
namespace {

/// The tensors whose gradients the operation gives.
OperandRange inputsOf(Operation *op) {
  if (auto grad = dyn_cast<GradOp>(op))
    return grad.getInputs();
  return op->getOperands().take_front(isa<GetGradOp>(op) ? 1 : 0);
}

class Differentiator {
public:
  Differentiator(evaluation::Evaluator &evaluator, func::FuncOp function)
      : e(evaluator), b(evaluator.builder), function(function) {}

  Identities run() {
    e.recorder.attachTo(b);
    e.recorder.givesTensors = false; // A number that a rule loads is a constant, like `float(x)`.
    uniteConstants();
    selectContiguous();
    branchOnTensors();
    Identities identities = findIdentities();
    trackSavedTensors(function, parameters);
    gates = prepare(e, function, parameters);
    possibleLeaves = callersTensors(function);
    possibleLeaves.insert_range(parameters);
    for (Operation *op : inOrderOfAnswers()) {
      branchOnTensors();
      b.setInsertionPoint(op);
      b.setLoc(op->getLoc());
      e.recorder.records = !isDetached(op);
      llvm::TypeSwitch<Operation *>(op).Case<RequiresGradOp, GradOp, BackwardOp>(
          [&](auto typed) { answer(typed); });
      op->erase();
    }
    b.setListener(nullptr);
    pinHandles();
    removeAutograd();
    return identities;
  }

private:
  /// A request in a loop may go through those that follow it, by way of an earlier iteration. So
  /// there the ones that nothing can go through come last.
  SmallVector<Operation *> inOrderOfAnswers() {
    SmallVector<Operation *> all = opsIn<RequiresGradOp, GradOp, BackwardOp>(function);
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
    if (opsIn<RequiresGradOp, GradOp, BackwardOp>(function).empty())
      return found;
    Sharing sharing(function);
    auto add = [&](Value tensor, const Sharing::Origins &origins) {
      if (!canHaveGradient(tensor))
        return;
      for (Value origin : origins)
        if (auto unbox = origin ? origin.getDefiningOp<rt::UnboxOp>() : nullptr)
          if (auto number = unbox->getAttrOfType<IntegerAttr>(kArgument))
            found.arguments.insert(number.getInt());
      if (origins.contains(nullptr))
        found.fetchedDetails.insert(detailOf(tensor));
    };
    function.walk([&](Operation *op) {
      if (Value target = nd::writtenBy(op); target && !isDetached(op))
        add(baseOf(target), sharing.memory(target, false));
      for (Value tensor :
           isa<SetRequiresGradOp>(op) ? op->getOperands().take_front() : inputsOf(op))
        add(tensor, sharing.handles(tensor));
    });
    return found;
  }

  /// Each read of an attribute has made its tensor anew, though all are one.
  void uniteConstants() {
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
    for (Operation *op : opsIn<GradOp, GetGradOp>(function))
      for (Value input : inputsOf(op))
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
        return user != first && !isa<nd::SizeOp, nd::StrideOp, SetRequiresGradOp>(user);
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
        source = b.create<nd::CastOp>(result.getType(), source,
                                      result.getDefiningOp<nd::SizedOp>().getSizes());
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
  void answer(RequiresGradOp query) {
    Sharing sharing(function);
    OpOperand &tensor = query.getTensorMutable();
    auto may = [&] { return Activity(sharing, possibleLeaves, nullptr, query).flows(tensor); };
    if (!may())
      tensor.set(viewedTensor(tensor.get()));
    bool truth = may();
    if (truth && !query.use_empty() &&
        !Requirements(function, sharing, parameters).isSure(tensor.get(), query))
      e.refuse("only the run could tell whether this tensor requires a gradient");
    query.replaceAllUsesWith(e.valueOf(e.boolean(truth)));
  }

  /// A view from no_grad shows its base's `requires_grad`, but LibTorch gives it no gradient.
  bool isOutsideGraph(Value handle, Sharing &sharing) {
    Operation *op = handle ? handle.getDefiningOp() : nullptr;
    return op && isDetached(op) && llvm::none_of(inPlaceWrites(function), [&](Operation *write) {
             return !isDetached(write) && sharing.mayOverlap(handle, write);
           });
  }

  /// An input is a leaf from its making on, unless only the method can have set its flag.
  SmallVector<Adjoint> sweep(RequestOp request, Rules &rules, ArrayRef<Value> inputs) {
    Sharing sharing(function);
    Activity possibly(sharing, possibleLeaves, nullptr, request);
    // Only now can an earlier gradient be seen to be a constant.
    if (std::exchange(hasGraphOfGradient, hasGraphOfGradient || !isDetached(request)) &&
        llvm::any_of(request.getOutputUses(),
                     [&](OpOperand &output) { return !possibly.flows(output); }))
      e.raise("", e.text("an output does not require a gradient"));
    Sharing::Origins watched, wanted, born;
    for (SetRequiresGradOp setter : opsIn<SetRequiresGradOp>(function))
      if (mayLeadTo(setter, request) && flagOf(setter) != false)
        watched.insert_range(sharing.handles(setter.getTensor()));
    for (Value input : inputs)
      wanted.insert_range(sharing.handles(input));
    for (Value handle : wanted)
      if (watched.contains(handle) ? possibleLeaves.contains(handle) || possibly.isComputed(handle)
                                   : !isOutsideGraph(handle, sharing))
        born.insert(handle);
    Activity activity(sharing, born, &wanted, request);
    return Sweep(e, rules, sharing, activity, gates, request, pinned).run(inputs);
  }

  void answer(GradOp op) {
    Rules rules(e);
    SmallVector<Adjoint> adjoints = sweep(op, rules, llvm::map_to_vector(op.getInputs(), itself));
    for (auto [adjoint, input, old, used] :
         llvm::zip_equal(adjoints, op.getInputs(), op.getGradients(), op.getUsed())) {
      Value gradient = rules.retyped(rules.settled(adjoint, input), input);
      if (pinned.remove(old))
        pinned.insert(itself(gradient));
      old.replaceAllUsesWith(gradient);
      used.replaceAllUsesWith(rules.presence(adjoint));
    }
  }

  void answer(BackwardOp op) {
    SmallVector<Value> leaves = llvm::map_to_vector(op.getLeaves(), itself);
    Rules rules(e);
    SmallVector<Adjoint> adjoints = sweep(op, rules, leaves);
    for (auto [adjoint, leaf, record, condition] :
         llvm::zip_equal(adjoints, leaves, op.getRecords(), op.getConditions())) {
      Value adds = b.createOrFold<arith::AndIOp>(condition, rules.presence(adjoint));
      rules.accumulate(record, {adjoint.value, adds}, leaf);
    }
  }

  /// Each use of a view may get a handle of its own. What comes out of a tuple has only one.
  void pinHandles() {
    for (auto [number, tensor] : llvm::enumerate(pinned)) {
      b.setInsertionPointAfterValue(tensor);
      Operation *box = boxed(b, tensor).getDefiningOp();
      box->setAttr(kHandle, b.getI64IntegerAttr(static_cast<int64_t>(number)));
      Value tuple = service(b, "new_tuple", box->getResults());
      Value item = service(b, "get_item", {tuple, boxed(b, e.integers.emit(0))});
      Value(tensor).replaceAllUsesExcept(b.create<rt::UnboxOp>(tensor.getType(), item), box);
    }
  }

  void removeAutograd() {
    function.walk([](Operation *op) {
      if (auto custom = dyn_cast<CustomOp>(op))
        custom->replaceAllUsesWith(custom.getValues());
      if (isa<AutogradDialect>(op->getDialect()))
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

Identities answerRequests(evaluation::Evaluator &evaluator, func::FuncOp function) {
  return Differentiator(evaluator, function).run();
}

} // namespace quench::autograd
