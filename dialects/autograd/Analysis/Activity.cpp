#include "dialects/autograd/Analysis/Activity.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace quench::autograd {

bool canHaveGradient(Value value) {
  return isa<FloatType, ComplexType>(getElementTypeOrSelf(value));
}

bool isDifferentiable(OpOperand &use) {
  Operation *op = use.getOwner();
  auto map = dyn_cast<nd::MapOp>(op);
  size_t skipped = isa<CustomOp>(op) ? op->getNumResults() : (map ? map.countModels() : 0);
  return !isDetached(op) && use.getOperandNumber() >= skipped && canHaveGradient(use.get());
}

std::optional<bool> flagOf(SetRequiresGradOp setter) {
  BoolAttr flag;
  if (!matchPattern(setter.getFlag(), m_Constant(&flag)))
    return std::nullopt;
  return flag.getValue();
}

Activity::Activity(Sharing &sharing, const Sharing::Origins &born, const Sharing::Origins *watched,
                   Operation *last)
    : sharing(sharing), born(born), watched(watched), last(last) {
  everLeaves.insert_range(born);
  if (born.contains(nullptr))
    leaves.insert(nullptr);
  visitUpToLast(last->getParentOfType<func::FuncOp>().front());
}

void Activity::visitUpToLast(Block &block) {
  surelyRuns = &block;
  Operation *end = block.findAncestorOpInBlock(*last);
  for (Operation &op : llvm::make_range(block.begin(), end->getIterator()))
    visit(&op);
  if (auto branch = dyn_cast<scf::IfOp>(end))
    visitUpToLast(branch.thenBlock()->findAncestorOpInBlock(*last) ? *branch.thenBlock()
                                                                   : *branch.elseBlock());
  else
    visit(end);
}

static bool holdsAny(const DenseSet<Value> &set, const Sharing::Origins &origins) {
  return llvm::any_of(origins, [&](Value origin) { return set.contains(origin); });
}

bool Activity::isActive(Value value) {
  value = itself(value);
  return nd::isTensor(value) && canHaveGradient(value) &&
         (everActive.contains(value) || holdsAny(everLeaves, sharing.handles(value)));
}

bool Activity::flows(OpOperand &use) {
  // These hand on the tensor itself, which may become a leaf later.
  Operation *op = use.getOwner();
  if (isa<rt::BoxOp, scf::YieldOp, scf::ForOp, scf::WhileOp>(op))
    return !isDetached(op) && isActive(use.get());
  return flowing.contains(&use);
}

bool Activity::isActiveNow(Value value) {
  value = itself(value);
  bool active = computed.contains(value) ||
                (nd::isTensor(value) && canHaveGradient(value) &&
                 (holdsAny(leaves, sharing.handles(value)) ||
                  (!written.empty() && holdsAny(written, sharing.memory(value, false)))));
  if (active)
    everActive.insert(value);
  return active;
}

bool Activity::note(OpOperand &use) {
  bool active = isActiveNow(use.get());
  if (active)
    flowing.insert(&use);
  return active;
}

/// In a loop, this forgets what became of the value in the iteration before.
void Activity::define(Value value, bool active) {
  if (!canHaveGradient(value))
    return;
  for (DenseSet<Value> *set : {&computed, &leaves, &written})
    set->erase(value);
  if (born.contains(value))
    leaves.insert(value);
  if (active)
    for (DenseSet<Value> *set : {&computed, &everComputed, &everActive})
      set->insert(value);
}

void Activity::visit(Block &block) {
  for (Operation &op : block.without_terminator())
    visit(&op);
}

void Activity::visitLoop(const Loop &loop) {
  auto carry = [&](MutableArrayRef<OpOperand> sources) {
    for (auto [argument, source] : llvm::zip(loop.arguments, sources))
      if (isActiveNow(source.get()))
        define(argument, true);
  };
  auto progress = [&] {
    return everActive.size() + everLeaves.size() + flowing.size() + boxedDetails.size() + tookBits;
  };
  carry(loop.initial);
  for (size_t before = SIZE_MAX; std::exchange(before, progress()) != progress();) {
    visit(*loop.body);
    carry(loop.next);
  }
  for (auto [result, argument] : llvm::zip(loop.results, loop.arguments))
    define(result, computed.contains(argument));
}

void Activity::visitSetter(SetRequiresGradOp op) {
  note(op.getTensorMutable());
  Value tensor = itself(op.getTensor());
  bool isCertain = sharing.handles(tensor).contains(tensor) &&
                   (op->getBlock() == tensor.getParentBlock() || op->getBlock() == surelyRuns);
  for (Value handle : sharing.handles(tensor)) {
    if (watched && !watched->contains(handle))
      continue;
    if (flagOf(op) != false) {
      leaves.insert(handle);
      everLeaves.insert(handle);
    } else if (isCertain) {
      leaves.erase(handle);
    }
  }
}

void Activity::visitWrite(Operation *op) {
  Value target = nd::writtenBy(op);
  if (isDetached(op) || !canHaveGradient(target))
    return;
  note(op->getOpOperand(0));
  if (llvm::count_if(op->getOpOperands().drop_front(), [&](OpOperand &use) { return note(use); }) ==
      0)
    return;
  everActive.insert(baseOf(target));
  written.insert_range(sharing.memory(target, false));
  if (sharing.isStored(target, op))
    written.insert(nullptr);
  if (sharing.memory(target, false).contains(nullptr))
    for (rt::BoxOp box : sharing.boxesBefore(op, target))
      written.insert_range(sharing.memory(box.getValue(), false));
}

void Activity::visit(Operation *op) {
  if (std::optional<Loop> loop = Loop::of(op))
    return visitLoop(*loop);
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    for (Region &region : op->getRegions())
      for (Block &block : region)
        if (!isDeadEnd(block) || block.findAncestorOpInBlock(*last))
          visit(block);
    for (auto [index, result] : llvm::enumerate(op->getResults()))
      define(result, llvm::count_if(ArrayRef{branch.thenYield(), branch.elseYield()},
                                    [&](scf::YieldOp yield) {
                                      return isActiveNow(yield.getOperand(index));
                                    }) > 0);
    return;
  }
  if (auto setter = dyn_cast<SetRequiresGradOp>(op))
    return visitSetter(setter);
  if (nd::writtenBy(op))
    return visitWrite(op);
  if (auto box = dyn_cast<rt::BoxOp>(op)) {
    if (box.getValue() && !isDetached(op) && isActiveNow(box.getValue()))
      boxedDetails.insert(detailOf(box.getValue()));
    return;
  }
  if (auto unbox = dyn_cast<rt::UnboxOp>(op))
    return define(unbox, isFetched(unbox) && boxedDetails.contains(detailOf(unbox)));

  bool active = false;
  bool isQuery = isa<RequiresGradOp, SaveOp, GradOp, BackwardOp>(op);
  if (isQuery || isa<nd::ReinterpretOp>(op) || llvm::any_of(op->getResults(), canHaveGradient))
    for (OpOperand &use : op->getOpOperands())
      if (isQuery || isDifferentiable(use))
        active |= note(use);
  // Floats that are made of bits may come from any that were taken apart.
  if (isa<nd::ReinterpretOp>(op) && !viewsParts(op))
    active = tookBits |= active;
  for (Value result : op->getResults())
    define(result, active && !isDetached(op));
}

} // namespace quench::autograd
