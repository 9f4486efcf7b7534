// The step out of a loop around the request, where the gradient may go on into earlier iterations.
//
// Reversing those costs as much as they did, at each iteration. An integrator or an optimiser asks
// only about its latest tensors, so most of this file shows that there is no need.
#include "conversions/Differentiate/Sweep.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace quench::autograd {

static bool holdsTensors(Value value) { return isa<rt::AnyType, rt::ObjectType>(value.getType()); }

/// The code of the walk so far is not yet part of the function.
static auto forwardUses(Value value) {
  return llvm::make_filter_range(value.getUses(), [](OpOperand &use) {
    return use.getOwner()->getParentOfType<func::FuncOp>() != nullptr;
  });
}

/// What a region's end or a loop's start hands this operand on to.
static SmallVector<Value> receiversOf(OpOperand &use) {
  Operation *op = use.getOwner();
  Operation *owner = op->hasTrait<OpTrait::IsTerminator>() ? op->getParentOp() : op;
  std::optional<Loop> loop = Loop::of(owner);
  if (!loop)
    return owner == op ? llvm::to_vector_of<Value>(op->getResults())
           : isa<func::FuncOp>(owner)
               ? SmallVector<Value>()
               : SmallVector<Value>{owner->getResult(use.getOperandNumber())};
  for (auto [index, argument] : llvm::enumerate(loop->arguments))
    if (&loop->initial[index] == &use || &loop->next[index] == &use)
      return {argument, loop->results[index]};
  return {};
}

/// The call that has made the container, or null if that is not plain to see.
static Value makingOf(Value container) {
  while (isa_and_present<rt::BoxOp, rt::UnboxOp>(container.getDefiningOp()) &&
         container.getDefiningOp()->getNumOperands())
    container = container.getDefiningOp()->getOperand(0);
  auto call = container.getDefiningOp<rt::CallOp>();
  return call && call.getService().starts_with("new_") ? container : Value();
}

bool Sweep::mayBeFetchedLater(rt::BoxOp box, Operation *loop) {
  SetVector<Value> holders;
  holders.insert(box);
  bool outlives = false, isFetched = false;
  for (size_t next = 0; next < holders.size(); ++next)
    for (OpOperand &use : forwardUses(holders[next])) {
      Operation *user = use.getOwner();
      auto call = dyn_cast<rt::CallOp>(user);
      if (isa<rt::SetStateOp>(user))
        return true;
      if (call && !call.getPure() && use.getOperandNumber() > 0) {
        Value container = makingOf(call->getOperand(0));
        if (!container)
          return true;
        outlives |= !isInside(container, loop);
        holders.insert(container);
      }
      outlives |= user == Loop::of(loop)->body->getTerminator();
      for (Value receiver : receiversOf(use)) {
        isFetched |= deposited.contains(receiver);
        if (holdsTensors(receiver))
          holders.insert(receiver);
      }
    }
  return outlives && isFetched;
}

bool Sweep::reachesBackThroughMemory(Operation *loop) {
  auto reaches = [&](Operation *op) {
    if (auto box = dyn_cast<rt::BoxOp>(op))
      return box.getValue() && depositedDetails.contains(detailOf(box.getValue())) &&
             activity.flows(box->getOpOperand(0)) && mayBeFetchedLater(box, loop);
    return isActiveWrite(op) && awaits(op);
  };
  return loop
      ->walk([&](Operation *op) {
        return reaches(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Whether an iteration may compute another awaited variable from the one that it hands on here.
bool Sweep::feedsAnother(const Loop &loop, size_t index) {
  Operation *op = loop.body->getParentOp();
  SetVector<Value> reached;
  reached.insert_range(sharing.handles(loop.next[index].get()));
  for (size_t next = 0; next < reached.size(); ++next)
    for (OpOperand &use : forwardUses(reached[next])) {
      Operation *user = use.getOwner();
      if (user == loop.body->getTerminator()) {
        if (size_t other = use.getOperandNumber();
            other != index && pending.contains(loop.arguments[other]))
          return true;
      } else if (isa<rt::BoxOp>(user)) {
        op->walk([&](rt::UnboxOp unbox) {
          if (detailOf(unbox) == detailOf(use.get()) && comesBefore(user, unbox))
            reached.insert(unbox);
        });
      } else if (!isDetached(user) && canHaveGradient(use.get())) {
        if (Value target = nd::writtenBy(user))
          reached.insert(baseOf(target));
        reached.insert_range(receiversOf(use));
      }
    }
  return false;
}

bool Sweep::isMadeInside(Value tensor, Operation *loop) {
  return llvm::all_of(sharing.handles(tensor),
                      [&](Value handle) { return handle && isInside(handle, loop); });
}

bool Sweep::endsAtVariables(const Loop &loop, ArrayRef<size_t> awaited, ArrayRef<Value> inputs) {
  Operation *op = loop.body->getParentOp();
  auto isRenewed = [&](size_t index) { return isMadeInside(loop.next[index].get(), op); };
  auto isNewLeaf = [&](size_t index) {
    return isRenewed(index) &&
           llvm::none_of(sharing.handles(loop.next[index].get()),
                         [&](Value handle) { return activity.isComputed(handle); });
  };
  return llvm::all_of(awaited, isNewLeaf) || llvm::all_of(inputs, [&](Value input) {
           size_t index = llvm::find(loop.arguments, input) - loop.arguments.begin();
           if (index == loop.arguments.size())
             return false;
           return awaited == ArrayRef(index) || (isRenewed(index) && !feedsAnother(loop, index));
         });
}

Adjoint Sweep::onlyIf(Value condition, Adjoint adjoint, Value tensor) {
  auto branch = b.create<scf::IfOp>(tensor.getType(), condition, /*withElseRegion=*/true);
  Value present = b.createOrFold<arith::AndIOp>(condition, rules.presence(adjoint));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(branch.thenBlock());
  b.create<scf::YieldOp>(rules.retyped(adjoint.value, tensor));
  b.setInsertionPointToEnd(branch.elseBlock());
  b.create<scf::YieldOp>(rules.retyped(rules.filled(tensor, 0), tensor));
  return {branch.getResult(0), present};
}

void Sweep::leaveLoop(Operation *op, const Loop &loop) {
  // What this iteration has made is not what the earlier ones made under the same name.
  SmallVector<Value> older;
  bool areAllOuter = chosen.empty();
  for (auto &[input, found] : certain)
    if (isInside(input, op)) {
      found = orAbsent(found, input);
      areAllOuter = false;
    } else {
      older.push_back(input);
    }
  for (Value input : llvm::make_first_range(chosen))
    if (!isMadeInside(input, op))
      older.push_back(input);
  SmallVector<size_t> awaited;
  for (auto [index, argument] : llvm::enumerate(loop.arguments))
    if (pending.contains(argument))
      awaited.push_back(index);
  if (older.empty())
    return pending.clear();

  bool throughMemory = reachesBackThroughMemory(op);
  if (throughMemory || !endsAtVariables(loop, awaited, older)) {
    // The walk may now go past an input, through operators that LibTorch's pass leaves alone.
    checksSavedTensors &= areAllOuter;
    return reverseLoop(op, loop, throughMemory ? Iterations::Earlier : Iterations::EarlierAsNeeded);
  }
  // In the first iteration, one variable may have been computed from another before the loop.
  b.setLoc(op->getLoc());
  Value counter = loop.body->getArgument(0), start = op->getOperand(0);
  Value isFirst = b.create<arith::CmpIOp>(arith::CmpIPredicate::eq, counter, start);
  Value isLater = b.create<arith::CmpIOp>(arith::CmpIPredicate::ne, counter, start);
  for (size_t index : awaited) {
    Value variable = loop.arguments[index];
    Adjoint adjoint = orAbsent(take(variable), variable);
    if (OpOperand &initial = loop.initial[index];
        activity.flows(initial) && (awaited.size() > 1 || older != ArrayRef(variable))) {
      add(initial.get(), onlyIf(isFirst, adjoint, initial.get()));
      adjoint.present = b.createOrFold<arith::AndIOp>(isLater, rules.presence(adjoint));
    }
    offer(variable, adjoint);
  }
}

} // namespace quench::autograd
