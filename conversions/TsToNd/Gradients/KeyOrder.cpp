#include "conversions/TsToNd/Gradients/KeyOrder.h"

#include "conversions/TsToNd/Evaluator/Evaluator.h"
#include "dialects/autograd/Analysis/Sharing.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace quench::evaluation {

static bool isGiven(Fact key) { return key->is(Kind::Str) && !key->value && key->site; }

void KeyOrder::remember(Evaluator &e, Fact argument) {
  orders[argument->site] = e.service("new_key_list", argument, {Kind::Union}, /*pure=*/true)->value;
}

Fact KeyOrder::givenKey(Evaluator &e, Fact argument, StringRef text) {
  return e.make({.kind = Kind::Str, .text = text.str(), .site = argument->site});
}

size_t KeyOrder::countGiven(Facts keysAndValues) {
  size_t count = 0;
  while (2 * count < keysAndValues.size() && isGiven(keysAndValues[2 * count]))
    ++count;
  return count;
}

/// The loop that reads each item of the list with this call, and hands nothing on.
static ts::LoopOp loopThrough(Value list, ts::OperatorCallOp getItem) {
  auto loop = dyn_cast<ts::LoopOp>(getItem->getParentOp());
  if (!loop || loop.getNumResults() != 0)
    return nullptr;
  auto length = loop.getLimit().getDefiningOp<ts::OperatorCallOp>();
  Value index = loop.getBody()->getArgument(0);
  bool isPlain = length && length.getCallee() == "aten::len.t" && length.getOperand(0) == list &&
                 index.hasOneUse() && getItem.getOperand(1) == index &&
                 loop.getBody()->getTerminator()->getOperand(0).getDefiningOp<ts::ConstantOp>();
  return isPlain ? loop : nullptr;
}

/// Whether the list's order matters to no use but one loop through it, which `loop` then holds.
static bool isOnlyLoopedOver(Value list, ts::LoopOp &loop) {
  return llvm::all_of(list.getUsers(), [&](Operation *user) {
    auto call = dyn_cast<ts::OperatorCallOp>(user);
    StringRef name = call ? call.getCallee().split('.').first : "";
    if (name == "aten::list")
      return isOnlyLoopedOver(call.getResult(0), loop);
    if (name == "aten::__getitem__")
      return !loop && (loop = loopThrough(list, call));
    return name == "aten::len" || name == "aten::__contains__";
  });
}

void KeyOrder::beginTraversal(ts::OperatorCallOp call) {
  if (loop) {
    isObserved = true;
    return;
  }
  visited.clear();
  for (Value result : call.getResults())
    if (!isa<ts::DictType, NoneType>(result.getType()))
      isObserved |= !isa<ts::ListType>(result.getType()) || !isOnlyLoopedOver(result, loop);
}

Fact KeyOrder::keyAt(Evaluator &e, Fact dictionary, size_t index) {
  Fact key = dictionary->cell->items[2 * index];
  noteRead(dictionary);
  if (countGiven(dictionary->cell->items) < 2)
    return isGiven(key) ? e.literal(key->text) : key;
  if (index == 0)
    beginTraversal(e.enclosingOperator());
  return *visited.insert(e.make(*key)).first;
}

Fact KeyOrder::inserted(Evaluator &e, Fact dictionary, Fact key) {
  if (!isGiven(key))
    return key;
  if (!visited.contains(key))
    return e.literal(key->text);
  if (!dictionary->cell) {
    isObserved = true;
    return key;
  }
  Facts items = dictionary->cell->items;
  Fact last = items.empty() ? key : items[items.size() - 2];
  if (visited.contains(last) && isGiven(last))
    return key;
  // Behind other keys, only the index of a single one is known.
  isObserved |= visited.contains(last);
  return *visited.insert(e.text(key->text)).first;
}

void KeyOrder::noteRead(Fact dictionary, Fact key) {
  if (loopStart && dictionary->cell && !(key && visited.contains(key)))
    read.insert(dictionary->cell);
}

void KeyOrder::noteChange(Fact holder) { isObserved |= holder->serial < loopStart; }

bool KeyOrder::changesEntry(Fact dictionary, Fact key, function_ref<bool()> canChange) {
  if (dictionary->serial >= loopStart || !dictionary->cell || !visited.contains(key))
    return canChange();
  written.insert(dictionary->cell);
  llvm::SaveAndRestore unnoticed(isObserved);
  return canChange();
}

/// Whether the operations change anything that was there before them, other than by raising.
static bool haveEffects(llvm::iterator_range<Block::iterator> ops) {
  DenseSet<Operation *> allocated;
  auto visit = [&](Operation *op) {
    if (nd::isNewTensor(op))
      allocated.insert(op);
    bool changes = isa<autograd::AutogradDialect>(op->getDialect())
                       ? !isa<autograd::CustomOp, autograd::SaveOp>(op)
                       : hasEffect<MemoryEffects::Write>(op);
    if (Value target = nd::writtenBy(op))
      changes = !allocated.contains(nd::rootOf(target).getDefiningOp());
    else if (changes && op->getBlock()->getParentOp() && autograd::isDeadEnd(*op->getBlock()))
      changes = !isa<rt::CallOp>(op) || cast<rt::CallOp>(op).getService() != "format";
    return changes ? WalkResult::interrupt() : WalkResult::advance();
  };
  return llvm::any_of(ops, [&](Operation &op) { return op.walk(visit).wasInterrupted(); });
}

Fact KeyOrder::aroundLoop(Evaluator &e, ts::LoopOp op, function_ref<Fact()> evaluate) {
  if (op != loop)
    return evaluate();
  Block *block = e.builder.getBlock();
  Operation *before = block->empty() ? nullptr : &block->back();
  loopStart = e.make({Kind::None})->serial;
  Fact result = evaluate();
  isObserved |=
      haveEffects({before ? ++before->getIterator() : block->begin(), block->end()}) ||
      llvm::any_of(written, [&](const Cell *cell) { return cell->copied || read.contains(cell); });
  loop = nullptr;
  loopStart = 0;
  visited.clear();
  written.clear();
  read.clear();
  return result;
}

} // namespace quench::evaluation
