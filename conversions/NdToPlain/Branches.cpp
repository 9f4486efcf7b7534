// A branch also yields what its arms have changed. One that only raises becomes an assertion.
#include "conversions/NdToPlain/Rewriter.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace quench::plain {

Refs Rewriter::branch(Value condition, Arm onTrue, Arm onFalse) {
  if (matchPattern(condition, m_Constant()))
    return matchPattern(condition, m_Zero()) ? onFalse() : onTrue();
  struct Path {
    Block *block;
    Refs results;
    Heap::Changes changes;
    bool isLive;
  };
  SmallVector<Path, 2> paths;
  Bundle bundle;
  unsigned start = time;
  Heap::Mark mark = heap.mark();
  OpBuilder::InsertPoint outside = b.saveInsertionPoint();
  for (Arm arm : {onTrue, onFalse}) {
    Block *block = newBlock();
    b.setInsertionPointToEnd(block);
    Refs results = arm();
    paths.push_back({block, results, heap.since(mark), std::exchange(isLive, true)});
    heap.undo(mark);
    for (Cell *cell : llvm::make_first_range(paths.back().changes.states))
      if (paths.back().isLive && heap.has(cell))
        bundle.cells.insert(cell);
  }
  auto onEach = [&](function_ref<void(Path &)> use) {
    for (Path &path : paths) {
      b.setInsertionPointToEnd(path.block);
      isLive = path.isLive;
      heap.redo(path.changes);
      use(path);
      heap.undo(mark);
    }
  };
  onEach([&](Path &path) {
    if (isLive)
      admit(bundle, path.results, start);
  });
  onEach([&](Path &path) { b.create<scf::YieldOp>(pack(bundle, path.results)); });

  b.restoreInsertionPoint(outside);
  auto op = b.create<scf::IfOp>(typesOf(bundle), condition, true, true);
  llvm::MapVector<Cell *, Heap::Write> writes;
  for (auto [path, region] : llvm::zip_equal(paths, op->getRegions())) {
    region.front().getOperations().splice(region.front().end(), path.block->getOperations());
    for (auto [origin, write] : path.changes.writes)
      if (path.isLive && writes.try_emplace(origin, write).first->second.writer != write.writer)
        writes[origin].writer = nullptr;
  }
  for (auto [origin, write] : writes)
    heap.noteWrite(origin, {write.writer, write.op, ++time});
  isLive = paths[0].isLive || paths[1].isLive;
  return isLive ? unpack(bundle, op.getResults()) : Refs{undefined};
}

Ref Rewriter::split(Ref choice, ArrayRef<Ref> members, function_ref<Ref(Ref)> use) {
  isLive &= !members.empty();
  if (members.size() < 2)
    return members.empty() ? undefined : use(members[0]);
  return branch(
      b.is(choice->value, llvm::find(choice->items, members[0]) - choice->items.begin()),
      [&] { return Refs{use(members[0])}; },
      [&] { return Refs{split(choice, members.drop_front(), use)}; })[0];
}

/// The raise that ends every path through the region, if there is one.
static rt::RaiseOp certainRaise(Region &region) {
  for (Operation &op : region.getOps()) {
    if (auto raise = dyn_cast<rt::RaiseOp>(op))
      return raise;
    if (auto inner = dyn_cast<scf::IfOp>(op); inner && certainRaise(inner.getElseRegion()))
      if (rt::RaiseOp raise = certainRaise(inner.getThenRegion()))
        return raise;
  }
  return nullptr;
}

Refs Rewriter::rewrite(scf::IfOp op, Ref condition) {
  Value holds = number(condition, b.getI1Type());
  auto arm = [&](Region &region) { return region.empty() ? Refs() : run(region.front(), {}); };
  for (bool side : {true, false})
    if (rt::RaiseOp raise = certainRaise(op->getRegion(!side))) {
      Value passes = side ? b.negated(holds) : holds;
      b.setLoc(raise.getLoc());
      b.require(passes, messageOf(raise));
      isLive = !matchPattern(passes, m_Zero());
      return arm(op->getRegion(side));
    }
  return branch(
      holds, [&] { return arm(op.getThenRegion()); }, [&] { return arm(op.getElseRegion()); });
}

} // namespace quench::plain
