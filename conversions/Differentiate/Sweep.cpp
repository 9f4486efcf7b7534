// The walk itself, and its steps through operations that have no regions and write nothing.
#include "conversions/Differentiate/Sweep.h"

#include "conversions/Differentiate/Misuse.h"
#include "conversions/Differentiate/Tapes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace quench::autograd {

SmallVector<Adjoint> Sweep::run(ArrayRef<Value> inputs) {
  auto writes = llvm::filter_to_vector(inPlaceWrites(request->getParentOfType<func::FuncOp>()),
                                       [&](Operation *op) { return isActiveWrite(op); });
  // The code is made apart, since the walk may pass the request itself in an earlier iteration.
  Block code;
  b.setInsertionPointToEnd(&code);
  table = service(b, "new_dict", {});
  for (Value input : inputs)
    if (sharing.handles(input).contains(input))
      certain[input];
    else if (!chosen.contains(input))
      chosen[input] = boxed(b, input);
  for (auto [output, seed] : llvm::zip_equal(request.getOutputUses(), request.getSeeds()))
    add(output, {seed});

  for (Operation *op = request; !isa<func::FuncOp>(op); op = op->getParentOp()) {
    reverseBefore(op);
    if (std::optional<Loop> loop = Loop::of(op->getParentOp()))
      leaveLoop(op->getParentOp(), *loop);
  }
  request->getBlock()->getOperations().splice(request->getIterator(), code.getOperations());
  b.setInsertionPoint(request);
  b.setLoc(request->getLoc());
  SmallVector<Adjoint> gradients = llvm::map_to_vector(inputs, [&](Value input) {
    return certain.contains(input) ? orAbsent(certain[input], input)
                                   : rules.lookUp(table, chosen[input], input, /*removes=*/false);
  });
  guardInputs(writes, inputs, gradients);
  return gradients;
}

void Sweep::add(Value tensor, Adjoint adjoint) {
  tensor = itself(tensor);
  if (auto [entry, isFirst] = pending.try_emplace(tensor, adjoint); !isFirst)
    entry->second = rules.sum(entry->second, adjoint, tensor);
}

void Sweep::add(OpOperand &use, Adjoint adjoint) {
  if (activity.flows(use))
    add(use.get(), gated(use, adjoint));
}

Adjoint Sweep::gated(OpOperand &use, Adjoint adjoint) {
  if (Value gate = gates.lookup(&use))
    adjoint.present = b.createOrFold<arith::AndIOp>(gate, rules.presence(adjoint));
  return adjoint;
}

std::optional<Adjoint> Sweep::take(Value tensor) {
  auto *found = pending.find(tensor);
  if (found == pending.end())
    return std::nullopt;
  Adjoint adjoint = found->second;
  pending.erase(found);
  return adjoint;
}

Adjoint Sweep::orAbsent(std::optional<Adjoint> adjoint, Value tensor) {
  return adjoint ? *adjoint : Adjoint{rules.filled(tensor, 0), e.valueOf(e.boolean(false))};
}

void Sweep::refuse(Operation *op, const Twine &reason, const Twine &advice) {
  auto name = op->getAttrOfType<StringAttr>(kOperator);
  b.setLoc(op->getLoc());
  e.refuse("cannot differentiate " + (name ? name.getValue() : "this") + ": " + reason, advice);
}

Value Sweep::kept(Value tensor, Operation *op) {
  if (!sharing.mayChange(tensor, op, request))
    return tensor;
  SmallVector<Value> sizes = rules.dynamicSizes(tensor);
  OpBuilder forward(op);
  if (tensor.getDefiningOp() == op)
    forward.setInsertionPointAfter(op);
  return forward.create<nd::MapOp>(op->getLoc(), tensor.getType(), nd::Function::Cast, tensor,
                                   /*dense=*/false, sizes);
}

void Sweep::reverseBefore(Operation *end) {
  // The list is made first, as the walk adds operations to the block.
  SmallVector<Operation *> ops;
  for (Operation *op = end->getPrevNode(); op; op = op->getPrevNode())
    ops.push_back(op);
  for (Operation *op : ops)
    reverse(op);
}

/// Any tensor that an input may be could be the one that it is in this run.
void Sweep::offer(Value tensor, Adjoint adjoint) {
  for (auto [input, box] : chosen) {
    if (detailOf(input) != detailOf(tensor) ||
        failed(
            verifyCompatibleShape(nd::typeOf(input).getShape(), nd::typeOf(tensor).getShape())) ||
        (!isa<BlockArgument>(tensor) && !sharing.handles(input).contains(tensor)))
      continue;
    ImplicitLocOpBuilder forward(tensor.getLoc(), tensor.getContext());
    forward.setInsertionPointAfterValue(tensor);
    Value key = keyOf(forward, tensor);
    if (!isa_and_present<rt::UnboxOp>(tensor.getDefiningOp()) && !isa<BlockArgument>(tensor))
      pinned.insert(tensor);
    Value isIt = b.create<rt::UnboxOp>(b.getI1Type(), service(b, "identical", {key, box}));
    rules.deposit(table, box,
                  {adjoint.value, b.createOrFold<arith::AndIOp>(isIt, rules.presence(adjoint))},
                  tensor);
    // Two inputs that are one tensor share an entry.
    adjoint.present =
        b.createOrFold<arith::SelectOp>(isIt, e.valueOf(e.boolean(false)), rules.presence(adjoint));
  }
}

std::optional<Adjoint> Sweep::finish(Value tensor) {
  bool wasOffered = offered.erase(tensor);
  std::optional<Adjoint> adjoint = take(tensor);
  if (!adjoint)
    return std::nullopt;
  if (auto *wanted = certain.find(tensor); wanted != certain.end() && !wanted->second)
    wanted->second = adjoint;
  if (!wasOffered)
    offer(tensor, *adjoint);
  return adjoint;
}

void Sweep::deposit(Value fetched, Adjoint adjoint) {
  depositedDetails.insert(detailOf(fetched));
  deposited.insert(fetched);
  rules.deposit(table, fetched.getDefiningOp()->getOperand(0), adjoint, fetched);
}

void Sweep::reverseCustom(CustomOp op) {
  auto adjoints = llvm::map_to_vector(op->getResults(), [&](Value v) { return finish(v); });
  if (llvm::count(adjoints, std::nullopt) == std::ssize(adjoints) ||
      llvm::none_of(op->getOpOperands(), [&](OpOperand &use) { return activity.flows(use); }))
    return;
  SmallVector<Value> given;
  Value present = e.valueOf(e.boolean(false));
  for (auto [adjoint, result] : llvm::zip(adjoints, op->getResults())) {
    given.push_back(!adjoint           ? rules.filled(result, 0)
                    : adjoint->present ? rules.settled(*adjoint, result)
                                       : adjoint->value);
    if (adjoint)
      present = b.createOrFold<arith::OrIOp>(present, rules.presence(*adjoint));
  }
  SmallVector<Value> gradients =
      rules.throughCustom(op, given, [&](Value tensor) { return kept(tensor, op); });
  for (auto [use, gradient] : llvm::zip(op->getOpOperands().drop_front(given.size()), gradients))
    add(use, {gradient, matchPattern(present, m_One()) ? Value() : present});
}

void Sweep::reverseRequest(RequestOp op) {
  static constexpr StringLiteral kReason =
      "the gradient would pass through those of earlier iterations, and so gain an order with each";
  if (isa<BackwardOp>(*op) && !isDetached(op) && !deposited.empty())
    return refuse(request, kReason, "take it after the loop, or do without create_graph");
  // Each variable of the loop has a gradient here, of which only the run knows if it is present.
  for (Value result : op->getResults())
    if (std::optional<Adjoint> adjoint = finish(result); adjoint && activity.isComputed(result))
      e.require(e.negate(e.number(rules.presence(*adjoint))), "", kReason);
}

void Sweep::unpackSaved(SaveOp save) {
  Value result = itself(save.getOutput());
  // A pass ends at an input, before the operator that has made or written it.
  if (checksSavedTensors && pending.contains(result) && activity.flows(save.getInputMutable()) &&
      !certain.contains(result) && !chosen.contains(result))
    rules.unpackSaved(save.getState(), pending[result], request.freesGraph());
}

void Sweep::reverse(Operation *op) {
  b.setLoc(op->getLoc());
  e.recorder.operatorName = op->getAttrOfType<StringAttr>(kOperator);
  if (op->getNumRegions()) {
    if (!needsReversal(op))
      return;
    std::optional<Loop> loop = Loop::of(op);
    return loop ? reverseLoop(op, *loop) : reverseBranch(cast<scf::IfOp>(op));
  }
  if (isActiveWrite(op))
    return reverseWrite(op);
  if (auto custom = dyn_cast<CustomOp>(op))
    return reverseCustom(custom);
  if (auto save = dyn_cast<SaveOp>(op))
    return unpackSaved(save);
  if (auto earlier = dyn_cast<RequestOp>(op))
    return reverseRequest(earlier);
  if (auto box = dyn_cast<rt::BoxOp>(op)) {
    Value tensor = box.getValue();
    if (tensor && depositedDetails.contains(detailOf(tensor)) &&
        activity.flows(op->getOpOperand(0)))
      add(tensor, rules.lookUp(table, box, tensor, /*removes=*/true));
    return;
  }
  if (op->getNumResults() != 1)
    return;
  Value result = op->getResult(0);
  std::optional<Adjoint> adjoint = finish(result);
  if (!adjoint)
    return;
  if (isFetched(result))
    return deposit(result, *adjoint);
  if (!activity.isComputed(result) &&
      llvm::none_of(op->getOpOperands(), [&](OpOperand &use) { return activity.flows(use); }))
    return;
  if (isa<nd::ReinterpretOp>(op) && !viewsParts(op))
    return refuse(op, "it works on the bits of its numbers");
  for (OpOperand &use : op->getOpOperands()) {
    if (!activity.flows(use) || addToPart(op, gated(use, *adjoint)))
      continue;
    Value gradient = rules.through(use, adjoint->value, [&](Value x) { return kept(x, op); });
    if (!gradient)
      return refuse(op, "it works element by element, and declares no derivative");
    add(use, {gradient, adjoint->present});
  }
}

} // namespace quench::autograd
