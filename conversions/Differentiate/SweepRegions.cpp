// The steps through branches and loops. A gradient crosses the edge of a region as a pair of
// values: its elements, and whether it is present.
#include "conversions/Differentiate/Sweep.h"

#include "conversions/Differentiate/Tapes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace quench::autograd {

static bool containsAny(Operation *op, function_ref<bool(Operation *)> test) {
  return op
      ->walk([&](Operation *inner) {
        return test(inner) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

static Adjoint pairAt(ValueRange values, size_t index) {
  return {values[2 * index], values[2 * index + 1]};
}

bool Sweep::awaits(Operation *write) {
  return (!depositedDetails.empty() && sharing.isStored(nd::writtenBy(write), write)) ||
         llvm::any_of(pending, [&](auto &entry) { return sharing.mayOverlap(entry.first, write); });
}

bool Sweep::needsReversal(Operation *op) {
  auto isAwaited = [&](Operation *inner) {
    if (auto box = dyn_cast<rt::BoxOp>(inner))
      return box.getValue() && depositedDetails.contains(detailOf(box.getValue())) &&
             activity.flows(box->getOpOperand(0));
    return isActiveWrite(inner) && awaits(inner);
  };
  return llvm::any_of(op->getResults(), [&](Value result) { return pending.contains(result); }) ||
         containsAny(op, isAwaited);
}

Value Sweep::newTape(Operation *op) {
  ImplicitLocOpBuilder forward(op->getLoc(), op);
  return service(forward, "new_list", {});
}

void Sweep::appendPair(SmallVectorImpl<Value> &values, std::optional<Adjoint> adjoint,
                       Value tensor) {
  Adjoint pair = orAbsent(adjoint, tensor);
  values.append({rules.retyped(pair.value, tensor), rules.presence(pair)});
}

void Sweep::reverseBranch(scf::IfOp op) {
  llvm::SaveAndRestore inside(depth, depth + 1);
  auto seeds = llvm::map_to_vector(op.getResults(), [&](Value result) { return take(result); });
  struct Arm {
    Block *forward;
    std::unique_ptr<Block> reversed = std::make_unique<Block>();
    Value first;
    Adjoints after;
  } arms[] = {{op.thenBlock()}, {op.elseBlock()}};

  SetVector<Value> changed;
  Adjoints before = pending;
  for (Arm &arm : arms) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(arm.reversed.get());
    arm.first = b.create<arith::ConstantIntOp>(0, 64);
    if (arm.forward) {
      for (auto [seed, use] : llvm::zip(seeds, arm.forward->getTerminator()->getOpOperands()))
        if (seed)
          add(use, *seed);
      reverseBefore(arm.forward->getTerminator());
    }
    for (auto &[tensor, adjoint] : llvm::concat<Adjoints::value_type>(before, pending))
      if (!isInside(tensor, op) && before.lookup(tensor) != pending.lookup(tensor))
        changed.insert(tensor);
    arm.after = std::exchange(pending, before);
  }

  b.setLoc(op.getLoc());
  SmallVector<Value> values;
  for (Arm &arm : arms) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(arm.reversed.get());
    values.clear();
    for (Value tensor : changed)
      appendPair(values,
                 arm.after.contains(tensor) ? std::optional(arm.after[tensor]) : std::nullopt,
                 tensor);
    b.create<scf::YieldOp>(values);
  }
  auto reversed = b.create<scf::IfOp>(ValueRange(values).getTypes(), op.getCondition(),
                                      /*addThenBlock=*/false, /*addElseBlock=*/false);
  for (auto [arm, region] : llvm::zip(arms, reversed->getRegions())) {
    region.push_back(arm.reversed.release());
    if (arm.forward)
      connectByTape(newTape(op), arm.first, *arm.forward, region.front(), !isDetached(request));
  }
  for (auto [index, tensor] : llvm::enumerate(changed)) {
    pending[tensor] = pairAt(reversed.getResults(), index);
    if (llvm::all_of(arms, [&](Arm &arm) {
          return arm.after.contains(tensor) && !arm.after[tensor].present;
        }))
      pending[tensor].present = nullptr;
  }
}

/// The tensors from before the loop that its iterations may send gradients to.
SetVector<Value> Sweep::outerTensorsOf(Operation *loop) {
  SetVector<Value> tensors, written;
  loop->walk([&](Operation *op) {
    if (isActiveWrite(op)) {
      gatherAliases(op);
      written.insert(baseOf(nd::writtenBy(op)));
    }
    if (auto unbox = dyn_cast<rt::UnboxOp>(op); unbox && activity.isActive(unbox))
      depositedDetails.insert(detailOf(unbox));
    for (OpOperand &use : op->getOpOperands())
      if (op != loop && nd::isTensor(use.get()) && activity.flows(use))
        tensors.insert(itself(use.get()));
  });
  // Around a write, a gradient moves from a view to its base, and only that is carried.
  if (!written.empty())
    for (Value tensor : llvm::to_vector(tensors))
      tensors.insert(baseOf(tensor));
  tensors.insert_range(written);
  tensors.remove_if([&](Value tensor) {
    return isInside(tensor, loop) || (baseOf(tensor) != tensor && written.contains(baseOf(tensor)));
  });
  return tensors;
}

/// A counted loop with an empty body, which ends early once none of the first pairs is present.
static scf::WhileOp whilePresent(ImplicitLocOpBuilder &b, Value count, ValueRange initial,
                                 size_t pairs) {
  SmallVector<Value> operands{b.create<arith::ConstantIntOp>(0, 64)};
  llvm::append_range(operands, initial);
  auto test = [&](OpBuilder &inner, Location at, ValueRange values) {
    Value any = inner.create<arith::ConstantIntOp>(at, 0, 1);
    for (size_t index = 0; index < pairs; ++index)
      any = inner.createOrFold<arith::OrIOp>(at, pairAt(values.drop_front(), index).present, any);
    Value below = inner.create<arith::CmpIOp>(at, arith::CmpIPredicate::slt, values[0], count);
    inner.create<scf::ConditionOp>(at, inner.create<arith::AndIOp>(at, below, any), values);
  };
  return b.create<scf::WhileOp>(ValueRange(operands).getTypes(), operands, test, nullptr);
}

void Sweep::reverseLoop(Operation *op, const Loop &loop, Iterations which) {
  llvm::SaveAndRestore inside(depth, depth + 1);
  SmallVector<size_t> carried;
  SmallVector<Value> initial, next;
  for (auto [index, result] :
       llvm::enumerate(which == Iterations::All ? loop.results : loop.arguments))
    if (pending.contains(result) || activity.isActive(loop.arguments[index])) {
      carried.push_back(index);
      appendPair(initial, take(result), result);
    }
  SetVector<Value> outer = outerTensorsOf(op);
  Adjoints before = pending;
  for (Value tensor : outer)
    appendPair(initial, take(tensor), tensor);

  b.setLoc(op->getLoc());
  Value tape = newTape(op), one = e.integers.emit(1);
  Value count = b.create<rt::UnboxOp>(b.getI64Type(), service(b, "length", tape));
  bool mayStop = which == Iterations::EarlierAsNeeded;
  Operation *reversed = mayStop
                            ? whilePresent(b, count, initial, carried.size()).getOperation()
                            : b.create<scf::ForOp>(e.integers.emit(0), count, one, initial,
                                                   [](OpBuilder &, Location, Value, ValueRange) {});
  Block &body = reversed->getRegions().back().front();
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(&body);
  Value done = body.getArgument(0);
  Value iteration = b.create<arith::SubIOp>(b.create<arith::SubIOp>(count, one), done);
  ValueRange arguments = body.getArguments().drop_front();
  ValueRange results = reversed->getResults().take_back(initial.size());
  pending.clear();
  for (auto [index, tensor] : llvm::enumerate(outer))
    pending[tensor] = pairAt(arguments, carried.size() + index);
  Adjoints atStart = pending;
  for (auto [index, variable] : llvm::enumerate(carried))
    add(loop.next[variable], pairAt(arguments, index));
  reverseBefore(loop.body->getTerminator());

  b.setLoc(op->getLoc());
  for (Value tensor : llvm::to_vector(llvm::make_first_range(pending)))
    if (!outer.contains(tensor) && outer.contains(baseOf(tensor)))
      gatherViews(baseOf(tensor));
  for (size_t variable : carried)
    appendPair(next, take(loop.arguments[variable]), loop.arguments[variable]);
  for (auto [index, tensor] : llvm::enumerate(outer)) {
    if (pending.lookup(tensor) == atStart[tensor]) {
      llvm::append_range(next, arguments.slice(next.size(), 2));
      continue;
    }
    appendPair(next, take(tensor), tensor);
    before[tensor] = pairAt(results, carried.size() + index);
  }
  if (mayStop)
    next.insert(next.begin(), b.create<arith::AddIOp>(done, one));
  b.create<scf::YieldOp>(next);
  connectByTape(tape, iteration, *loop.body, body, !isDetached(request));

  pending = std::move(before);
  b.setInsertionPointAfter(reversed);
  for (auto [index, variable] : llvm::enumerate(carried)) {
    Adjoint adjoint = pairAt(results, index);
    if (mayStop && activity.flows(loop.initial[variable]))
      adjoint =
          onlyIf(b.create<arith::CmpIOp>(arith::CmpIPredicate::eq, reversed->getResult(0), count),
                 adjoint, loop.initial[variable].get());
    add(loop.initial[variable], adjoint);
  }
}

} // namespace quench::autograd
