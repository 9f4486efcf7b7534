// The steps through writes, and through reads of parts. The gradient of overwritten elements goes
// to what was written, so all that later reads have sent to any view must first gather at the base.
#include "conversions/Differentiate/Sweep.h"

#include "conversions/Differentiate/Tapes.h"

using namespace mlir;

namespace quench::autograd {

static constexpr StringLiteral kAdvice = "use the operator's form without the underscore";

bool Sweep::isActiveWrite(Operation *op) {
  return nd::writtenBy(op) &&
         llvm::any_of(op->getOpOperands(), [&](OpOperand &use) { return activity.flows(use); });
}

/// Whether each dimension takes a fixed step along one of the source, which no other walks.
static bool showsEachOnce(nd::ViewOp view) {
  SmallVector<int64_t> unmoved(view.getType().getShape());
  for (AffineExpr index : view.getMap().getResults()) {
    int walkers = 0;
    for (auto [dimension, size] : llvm::enumerate(view.getType().getShape()))
      if (size != 1 && index.isFunctionOfDim(dimension)) {
        unmoved[dimension] = 1;
        ++walkers;
      }
    if (walkers > 1 || !index.isPureAffine())
      return false;
  }
  return llvm::all_of(unmoved, [](int64_t size) { return size == 1; });
}

/// Whether the gradient of a part of this tensor can go straight to the one that it shows.
bool Sweep::mayPassOver(Value alias) {
  Operation *op = alias.getDefiningOp();
  auto view = dyn_cast_if_present<nd::ViewOp>(op);
  if (view ? !showsEachOnce(view) : !isa_and_present<nd::ReshapeOp, nd::ContiguousOp>(op))
    return false;
  auto mayBeIt = [&](Value input) { return sharing.handles(input).contains(alias); };
  if (gates.contains(&op->getOpOperand(0)) || certain.contains(alias) ||
      llvm::any_of(llvm::make_first_range(chosen), mayBeIt) ||
      llvm::any_of(alias.getUsers(), llvm::IsaPred<SaveOp>))
    return false;
  return baseOf(alias) != alias ||
         (activity.flows(op->getOpOperand(0)) && !sharing.mayChange(alias, op, request));
}

bool Sweep::addToPart(Operation *read, Adjoint adjoint) {
  if (!rules.readsPart(read))
    return false;
  SmallVector<Operation *> steps;
  Value whole = itself(read->getOperand(0));
  for (; !pending.contains(whole); whole = itself(whole.getDefiningOp()->getOperand(0))) {
    if (!mayPassOver(whole))
      return false;
    if (!whole.getDefiningOp<nd::ContiguousOp>())
      steps.insert(steps.begin(), whole.getDefiningOp());
  }
  pending[whole] = rules.sumInPart(pending[whole], whole, steps, read, adjoint,
                                   [&](Value x) { return kept(x, read); });
  return true;
}

void Sweep::gatherViews(Value base) {
  auto isView = [&](auto &entry) { return entry.first != base && baseOf(entry.first) == base; };
  for (auto *found = llvm::find_if(pending, isView); found != pending.end();
       found = llvm::find_if(pending, isView)) {
    auto [view, adjoint] = *found;
    pending.erase(found);
    OpOperand &source = view.getDefiningOp()->getOpOperand(0);
    if (!addToPart(source.getOwner(), adjoint))
      add(source.get(), {rules.through(source, adjoint.value, {}), adjoint.present});
  }
}

void Sweep::gatherAliases(Operation *write) {
  Value base = baseOf(nd::writtenBy(write));
  gatherViews(base);
  for (Value tensor : llvm::to_vector(llvm::make_first_range(pending))) {
    Value other = baseOf(tensor);
    // What was made after the target cannot have been written through it.
    bool isLater = nd::isNewTensor(other.getDefiningOp()) &&
                   (base.getDefiningOp() ? comesBefore(base.getDefiningOp(), other.getDefiningOp())
                                         : isInside(other, base.getParentBlock()->getParentOp()));
    if (other == base || isLater || !sharing.mayOverlap(tensor, write))
      continue;
    if (!isFetched(other))
      return refuse(write, "another tensor that is read later may share the memory that it writes",
                    kAdvice);
    gatherViews(other);
    if (std::optional<Adjoint> adjoint = take(other))
      deposit(other, *adjoint);
  }
}

void Sweep::reverseWrite(Operation *write) {
  Value target = nd::writtenBy(write), base = baseOf(target);
  gatherAliases(write);
  if (!depositedDetails.empty() && sharing.isStored(target, write)) {
    // The table knows tensors by their handles, and nothing of views.
    if (!isFetched(base) || llvm::any_of(sharing.boxesBefore(write, base), [](rt::BoxOp box) {
          return baseOf(box.getValue()) != itself(box.getValue());
        }))
      return refuse(write, "a container may hold the tensor that it writes, or a view of it",
                    kAdvice);
    add(base, rules.lookUp(table, base.getDefiningOp()->getOperand(0), base, /*removes=*/true));
  }
  std::optional<Adjoint> whole = take(base);
  // An input stands for its elements as they are when the gradient is taken, so what has read the
  // earlier ones does not count.
  for (auto &[input, found] : certain) {
    if (found || baseOf(input) != base || !comesBefore(input.getDefiningOp(), write))
      continue;
    if (input != base || depth > 0)
      return refuse(write, "it changes a tensor with respect to which the gradient is taken",
                    kAdvice);
    found = orAbsent(whole, input);
    lastWrites[base] = write;
  }
  for (Value input : llvm::make_first_range(chosen))
    for (Value handle : sharing.handles(input)) {
      if (!handle || baseOf(handle) != base || offered.contains(handle) ||
          !comesBefore(handle.getDefiningOp(), write))
        continue;
      if (handle != base || (depth > 0 && base.getParentBlock() != write->getBlock()))
        return refuse(write, "it may change a tensor with respect to which the gradient is taken",
                      kAdvice);
      lastWrites[base] = write;
      if (offered.insert(base); whole)
        offer(base, *whole);
    }
  if (!whole)
    return;
  for (auto [input, box] : chosen)
    if (llvm::any_of(sharing.handles(base),
                     [&](Value handle) { return sharing.handles(input).contains(handle); }) &&
        !sharing.handles(base).contains(base))
      return refuse(write, "it may change a tensor with respect to which the gradient is taken",
                    kAdvice);
  if (isa<nd::StoreOp>(write))
    return refuse(write, "it works element by element, and declares no derivative");

  SmallVector<Operation *> steps; // From the base to the target.
  for (Value view = target; view != base; view = view.getDefiningOp()->getOperand(0))
    if (isa<nd::ViewOp, nd::ReshapeOp, nd::ReinterpretOp>(view.getDefiningOp()))
      steps.insert(steps.begin(), view.getDefiningOp());
  Value part = whole->value;
  for (Operation *step : steps)
    part = rules.repeated(step, part);

  auto scatter = dyn_cast<nd::ScatterOp>(write);
  auto keep = [&](Value x) { return kept(x, write); };
  // A view would keep the whole gradient alive, which the change below would then have to copy.
  auto [before, written] = scatter
                               ? rules.throughScatter(scatter, part, keep)
                               : std::pair(rules.filled(target, 0),
                                           steps.empty() ? part : rules.settled({part}, target));
  if (activity.flows(write->getOpOperand(0))) {
    if (scatter && !scatter.getReduction())
      before = rules.changed(whole->value, base, steps,
                             [&](Value to) { rules.clearScattered(scatter, to, keep); });
    else if (before == part)
      before = whole->value;
    else if (!steps.empty())
      before = rules.changed(whole->value, base, steps,
                             [&](Value to) { b.create<nd::CopyOp>(to, before); });
    add(base, {before, whole->present});
  }
  add(write->getOpOperand(1), {written, whole->present});
}

bool Sweep::mayOutdate(Operation *write, Value input) {
  Sharing::Origins written = sharing.memory(nd::writtenBy(write), false);
  return llvm::any_of(Sharing::Origins(sharing.handles(input)), [&](Value handle) {
    Operation *last = lastWrites.lookup(handle);
    if (!handle || !comesBefore(handle.getDefiningOp(), write) ||
        (last && !comesBefore(last, write)) || !mayRunBefore(write, request, handle))
      return false;
    return (written.contains(nullptr) && sharing.isStored(handle, write)) ||
           llvm::any_of(sharing.memory(handle, false),
                        [&](Value origin) { return origin && written.contains(origin); });
  });
}

/// The walk passes over a write that nothing reads afterwards, and cannot tell which tensor one
/// through a branch or a container hits. The run must find that it was no input that has a
/// gradient.
void Sweep::guardInputs(ArrayRef<Operation *> writes, ArrayRef<Value> inputs,
                        ArrayRef<Adjoint> gradients) {
  auto function = request->getParentOfType<func::FuncOp>();
  for (auto [input, gradient] : llvm::zip_equal(inputs, gradients)) {
    auto doubtful =
        llvm::filter_to_vector(writes, [&](Operation *write) { return mayOutdate(write, input); });
    if (doubtful.empty())
      continue;
    auto start = ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
    Value storages = service(start, "new_dict", {});
    for (Operation *write : doubtful) {
      ImplicitLocOpBuilder forward(write->getLoc(), write);
      SmallVector<Value> operands{storages, keyOf(forward, nd::writtenBy(write))};
      if (Value gate = gates.lookup(&write->getOpOperand(0)))
        operands.push_back(boxed(forward, gate));
      perform(forward, "note_written", operands);
    }
    perform(b, "check_unwritten", {storages, keyOf(b, input), boxed(b, rules.presence(gradient))});
  }
}

} // namespace quench::autograd
