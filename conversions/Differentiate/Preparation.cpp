#include "conversions/Differentiate/Preparation.h"

#include "conversions/Differentiate/Misuse.h"
#include "conversions/Differentiate/Records.h"
#include "conversions/Differentiate/Tapes.h"
#include "dialects/ts/Options.h"
#include "dialects/ts/Unchecked.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace quench::autograd {

Sharing::Origins callersTensors(func::FuncOp function) {
  Sharing::Origins found;
  found.insert(nullptr);
  function.walk([&](rt::UnboxOp unbox) {
    if (unbox->hasAttr(kArgument) && canHaveGradient(unbox))
      found.insert(unbox);
  });
  return found;
}

namespace {

bool isAttribute(Value tensor) {
  auto view = tensor ? tensor.getDefiningOp<nd::ViewOp>() : nullptr;
  return view && view.getSource().getDefiningOp<nd::ConstantOp>();
}

Sharing::Origins unionOf(Sharing::Origins a, const Sharing::Origins &b) {
  a.insert_range(b);
  return a;
}

MutableArrayRef<OpOperand> inputsOf(RequestOp request) {
  auto grad = dyn_cast<GradOp>(*request);
  return request->getOpOperands().take_back(grad ? grad.getInputs().size() : 0);
}

class Preparer {
public:
  Preparer(evaluation::Evaluator &e, func::FuncOp function, const Sharing::Origins &parameters)
      : e(e), b(e.builder), function(function), end(function.front().getTerminator()),
        hasCaller(!e.model.has(ts::kSideExitAttribute)), parameters(parameters),
        callers(callersTensors(function)), possibleLeaves(unionOf(callers, parameters)),
        requests(opsIn<RequestOp>(function)), setters(opsIn<SetRequiresGradOp>(function)),
        reads(opsIn<GetGradOp>(function)), sharing(function), sure(function, sharing, parameters),
        possibly(sharing, possibleLeaves, nullptr, end),
        records(function, sharing, &sure, findPresumed(), hasCaller) {}

  Gates run() {
    SmallVector<RequiresGradOp> answered = answerQueries();
    checkWritesToSealedViews();
    checkWritesToLeaves();
    for (RequestOp request : requests) {
      checkOperands(request);
      checkFetchedViews(request);
      for (OpOperand &input : inputsOf(request))
        wanted.insert_range(sharing.handles(input.get()));
      if (auto backward = dyn_cast<BackwardOp>(*request))
        addLeaves(backward);
    }
    for (GetGradOp read : reads)
      answerRead(read);
    Gates gates = findGates();
    // The caller sees the flags that the method sets.
    for (SetRequiresGradOp setter : setters)
      if (hasCaller && mayBeAmong(setter.getTensor(), callers))
        records.recordOf(setter.getTensor());
    records.complete();
    for (RequiresGradOp query : answered)
      query.erase();
    for (GetGradOp read : reads)
      read.erase();
    return gates;
  }

private:
  bool mayBeAmong(Value tensor, const Sharing::Origins &origins) {
    return llvm::any_of(sharing.handles(tensor), [&](Value v) { return origins.contains(v); });
  }

  bool mayReach(Value origin, MutableArrayRef<OpOperand> uses) {
    Sharing::Origins born(llvm::from_range, ArrayRef(origin)), unwatched;
    Activity activity(sharing, born, &unwatched, end);
    return llvm::any_of(uses, [&](OpOperand &use) { return activity.flows(use); });
  }

  void moveTo(Operation *op) {
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
  }

  /// What must have been marked for a request to succeed. A printed graph tells it of no attribute.
  Sharing::Origins findPresumed() {
    Sharing::Origins candidates = callers, presumed;
    if (e.model.has(ts::kUncheckedAttribute))
      function.walk([&](nd::ViewOp view) {
        if (isAttribute(view))
          candidates.insert(view);
      });
    Activity requiring(sharing, parameters, nullptr, end);
    for (RequestOp request : requests) {
      if (isa<BackwardOp>(*request) && !isDetached(request))
        presumed.insert(nullptr); // What `.grad` gives then requires a gradient.
      for (OpOperand &use :
           isa<GradOp>(*request) ? inputsOf(request) : request.getOutputUses().take_front()) {
        if (sure.isSure(use.get(), request))
          continue;
        for (Value handle : sharing.handles(use.get()))
          if (candidates.contains(handle))
            presumed.insert(handle);
        if (!requiring.flows(use) &&
            (isa<BackwardOp>(*request) || !mayBeAmong(use.get(), candidates)))
          for (Value origin : callers)
            if (mayReach(origin, use))
              presumed.insert(origin);
      }
    }
    return presumed;
  }

  /// Records do not follow a gradient's own graph, nor work that is done element by element.
  SmallVector<RequiresGradOp> answerQueries() {
    SmallVector<RequiresGradOp> queries = opsIn<RequiresGradOp>(function);
    if (queries.empty())
      return {};
    Sharing::Origins untracked, unwatched;
    function.walk([&](Operation *op) {
      if (isa<nd::StoreOp>(op) && possibly.flows(op->getOpOperand(1)))
        untracked.insert(baseOf(op->getOperand(0)));
      else if (isa<GradOp>(op) && !isDetached(op))
        untracked.insert_range(op->getResults());
      else if (isa<BackwardOp>(op) && !isDetached(op))
        untracked.insert(nullptr);
    });
    Activity doubtful(sharing, untracked, &unwatched, end);
    llvm::erase_if(queries,
                   [&](RequiresGradOp query) { return doubtful.flows(query.getTensorMutable()); });
    for (RequiresGradOp query : queries)
      query.replaceAllUsesWith(records.requirement(query.getTensor(), query));
    return queries;
  }

  /// Gives their memory.
  Sharing::Origins markSealedViews() {
    Sharing::Origins memory;
    llvm::StringMap<bool> answers[2];
    function.walk([&](Operation *view) {
      StringRef name = operatorOf(view);
      if (!name.consume_front("aten::") || !isSurelyView(view))
        return;
      auto [known, isNew] = answers[isDetached(view)].try_emplace(name);
      if (isNew) {
        moveTo(view);
        known->second =
            e.callRule("gives_sealed_views", {e.text(name), e.boolean(!isDetached(view))})->truth;
      }
      if (known->second) {
        view->setAttr(kSealed, b.getUnitAttr());
        memory.insert_range(sharing.memory(view->getResult(0), true));
        memory.insert(nullptr);
      }
    });
    return memory;
  }

  void checkWritesToSealedViews() {
    Sharing::Origins memory = hasCaller ? markSealedViews() : Sharing::Origins();
    for (Operation *write : inPlaceWrites(function)) {
      Value target = nd::writtenBy(write);
      if (isDetached(write) || !canHaveGradient(target) ||
          llvm::none_of(sharing.memory(target, true), [&](Value v) { return memory.contains(v); }))
        continue;
      Value isSealed = records.ask("record_is_sealed", target, write);
      Value before = records.requirement(target, write);
      Value after = records.requirement(write->getOperand(1), write);
      moveTo(write);
      Value isRecorded = b.createOrFold<arith::OrIOp>(before, after);
      e.require(e.negate(e.number(b.createOrFold<arith::AndIOp>(isSealed, isRecorded))), "",
                "an in-place operator that needs a gradient writes to a view from split, chunk, "
                "unbind or no_grad; clone it first");
    }
  }

  void checkWritesToLeaves() {
    Sharing::Origins leafMemory = callers;
    for (Value parameter : parameters)
      leafMemory.insert_range(sharing.memory(parameter, false));
    for (SetRequiresGradOp setter : setters)
      leafMemory.insert_range(sharing.memory(setter.getTensor(), false));
    auto mayBeLeaf = [&](Value origin) {
      return leafMemory.contains(origin) || viewedTensor(origin) != origin;
    };
    for (Operation *write : inPlaceWrites(function)) {
      Value target = nd::writtenBy(write);
      if (isDetached(write) || !canHaveGradient(target) ||
          llvm::none_of(sharing.memory(target, false), mayBeLeaf))
        continue;
      bool isLeaf = surelyViewsLeaf(target, write);
      if (!isLeaf && !hasCaller)
        continue;
      evaluation::Fact allowed =
          isLeaf ? e.boolean(false) : e.number(records.ask("record_allows_write", target, write));
      moveTo(write);
      e.require(allowed, "",
                "an in-place operator writes to a leaf that requires a gradient, or to a view of "
                "one; use torch.no_grad");
    }
  }

  bool surelyViewsLeaf(Value target, Operation *write) {
    Value base = baseOf(target);
    bool isUntouched = llvm::none_of(setters, [&](SetRequiresGradOp setter) {
      return itself(setter.getTensor()) == base && possibly.flows(setter.getTensorMutable());
    });
    return isUntouched && sure.isFlagged(base, write);
  }

  void checkOperands(RequestOp request) {
    auto check = [&](Value tensor, StringRef message) {
      if (!hasCaller)
        return;
      Value holds = records.requirement(tensor, request);
      moveTo(request);
      e.require(e.number(holds), "", message);
    };
    for (Value output : request.getOutputs())
      check(output, "an output does not require a gradient");
    for (OpOperand &input : inputsOf(request))
      check(input.get(), "an input does not require a gradient");
    moveTo(request);
    if (hasCaller && llvm::any_of(inputsOf(request), [&](OpOperand &input) {
          return mayBeAmong(input.get(), callers);
        }))
      perform(b, "check_untied", {});
  }

  /// LibTorch gives a view from no_grad no gradient, but the sweep cannot tell one in a container.
  void checkFetchedViews(RequestOp request) {
    auto isUnrecordedView = [](Value handle) {
      Operation *op = handle ? handle.getDefiningOp() : nullptr;
      return isa_and_present<nd::ViewOp, nd::ReshapeOp>(op) && isDetached(op) &&
             !op->hasAttr(kDetach);
    };
    for (OpOperand &input : inputsOf(request)) {
      Sharing::Origins handles = sharing.handles(input.get());
      if (!hasCaller || !handles.contains(nullptr) || llvm::none_of(handles, isUnrecordedView))
        continue;
      Value isOutside = records.ask("record_is_outside_graph", input.get(), request);
      moveTo(request);
      e.require(e.negate(e.number(isOutside)), "",
                "cannot differentiate with respect to a view from no_grad that a container holds; "
                "make it outside the block");
    }
  }

  //===-- backward and .grad ------------------------------------------------------------------===//

  void answerRead(GetGradOp read) {
    Value tensor = read.getTensor();
    moveTo(read);
    if (llvm::any_of(sharing.handles(tensor), [](Value v) { return !v || isAttribute(v); }))
      e.refuse("`.grad` is not kept for an attribute, or for a tensor from a run-time container",
               "use torch.autograd.grad");
    Value record = records.recordOf(tensor);
    read.replaceAllUsesWith(service(b, "get_item", {record, boxed(b, e.integers.emit(0))}));
  }

  /// The names, at the time of the request, of the tensors whose `.grad` may be read.
  SetVector<Value> findReadTensors(RequestOp request) {
    Operation *around = outermostLoopAround(request);
    std::optional<Loop> loop = around ? Loop::of(around) : std::nullopt;
    SetVector<Value> reached, found;
    for (GetGradOp read : reads)
      reached.insert(itself(read.getTensor()));
    for (SetRequiresGradOp setter : setters)
      if (Value tensor = itself(setter.getTensor()); callers.contains(tensor))
        reached.insert(tensor);
    for (size_t next = 0; next < reached.size(); ++next) {
      Value tensor = reached[next];
      if (dominance.properlyDominates(tensor, request) && found.insert(tensor) &&
          !(around && isInside(tensor, around)))
        continue;
      if (loop && tensor.getDefiningOp() == around)
        reached.insert(loop->arguments[cast<OpResult>(tensor).getResultNumber()]);
      else
        for (OpOperand *choice : choicesOf(tensor))
          if (choice->getOwner() != around)
            reached.insert(itself(choice->get()));
    }
    return found;
  }

  void addLeaves(BackwardOp request) {
    Sharing::Origins keeping = callers;
    for (SetRequiresGradOp setter : setters)
      if (mayLeadTo(setter, request) && flagOf(setter) != false)
        keeping.insert_range(sharing.handles(setter.getTensor()));
    for (RetainGradOp retain : opsIn<RetainGradOp>(function))
      if (mayLeadTo(retain, request))
        keeping.insert_range(sharing.handles(retain.getTensor()));
    SmallVector<Value> leaves, filled, conditions;
    for (Value tensor : findReadTensors(request)) {
      if (!canHaveGradient(tensor) || !mayBeAmong(tensor, keeping))
        continue;
      wanted.insert_range(sharing.handles(tensor));
      Value record = records.recordOf(tensor),
            keeps = records.ask("record_keeps_grad", tensor, request);
      moveTo(request);
      // Two names may stand for one tensor.
      for (Value earlier : filled) {
        Value same =
            b.create<rt::UnboxOp>(b.getI1Type(), service(b, "identical", {record, earlier}));
        keeps = b.create<arith::SelectOp>(same, e.valueOf(e.boolean(false)), keeps);
      }
      filled.push_back(record);
      leaves.push_back(tensor);
      conditions.push_back(keeps);
    }
    checkCallersLeaves(request, filled);
    request.getLeavesMutable().assign(leaves);
    request.getRecordsMutable().assign(filled);
    request.getConditionsMutable().assign(conditions);
  }

  /// LibTorch would fill the `.grad` of each leaf that the caller has marked.
  void checkCallersLeaves(RequestOp request, ArrayRef<Value> filled) {
    auto apart = llvm::filter_to_vector(
        callers, [&](Value origin) { return !mayReach(origin, request.getOutputUses()); });
    if (!hasCaller || apart.size() == callers.size())
      return;
    llvm::erase_if(apart, [&](Value v) { return !v || !dominance.properlyDominates(v, request); });
    auto operands = llvm::map_to_vector(apart, [&](Value v) { return records.recordOf(v); });
    moveTo(request);
    operands.insert(operands.begin(), boxed(b, e.integers.emit(std::ssize(apart))));
    llvm::append_range(operands, filled);
    perform(b, "check_backward", operands);
  }

  //===-- Gates -------------------------------------------------------------------------------===//

  Gates findGates() {
    DenseMap<Value, SmallVector<SetRequiresGradOp>> settersOf;
    for (SetRequiresGradOp setter : setters)
      for (Value handle : sharing.handles(setter.getTensor()))
        if (wanted.contains(handle))
          settersOf[handle].push_back(setter);
    auto mayDiffer = [&](Value tensor, Operation *user) {
      for (Value handle : sharing.handles(tensor))
        for (SetRequiresGradOp setter : settersOf.lookup(handle))
          if (detailOf(setter.getTensor()) == detailOf(tensor) &&
              mayLeadTo(user, setter, tensor == handle ? tensor : Value()))
            return true;
      return false;
    };
    SmallVector<OpOperand *> uses;
    function.walk([&](Operation *op) {
      if (isa<CustomOp>(op) || (isa<nd::NdDialect>(op->getDialect()) && !isa<nd::CastOp>(op)))
        for (OpOperand &use : op->getOpOperands())
          if (nd::isTensor(use.get()) && possibly.flows(use) && mayDiffer(itself(use.get()), op))
            uses.push_back(&use);
    });
    Gates gates;
    for (OpOperand *use : uses)
      if (Value gate = records.requirement(use->get(), use->getOwner());
          !matchPattern(gate, m_One()))
        gates[use] = gate;
    return gates;
  }

  evaluation::Evaluator &e;
  ImplicitLocOpBuilder &b;
  func::FuncOp function;
  Operation *end;
  bool hasCaller;
  const Sharing::Origins &parameters;
  Sharing::Origins callers, possibleLeaves;
  Sharing::Origins wanted; ///< What the inputs of the requests may be.
  SmallVector<RequestOp> requests;
  SmallVector<SetRequiresGradOp> setters;
  SmallVector<GetGradOp> reads;
  DominanceInfo dominance;
  Sharing sharing;
  Requirements sure;
  Activity possibly;
  Records records;
};

} // namespace

Gates prepare(evaluation::Evaluator &evaluator, func::FuncOp function,
              const Sharing::Origins &parameters) {
  return Preparer(evaluator, function, parameters).run();
}

} // namespace quench::autograd
