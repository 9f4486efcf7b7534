#include "conversions/NdToPlain/Loops.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace quench::plain {

constexpr int kMaxAttempts = 32, kMaxUnrolledRounds = 64;

Loop::Loop(Rewriter &rewriter, Operation *op, ArrayRef<Ref> initial)
    : since(rewriter.time), r(rewriter), op(op), initial(initial),
      outside(r.b.saveInsertionPoint()), before(r.heap.mark()), conflicts(r.conflicts.size()),
      refusals(r.refusals.size()) {
  r.admit(carried, initial, since);
  const Rewriter::LoopMemo &memo = r.loops[{op, r.round}];
  for (auto [form, earlier] : llvm::zip(carried.forms, memo.forms))
    form = r.join(form, earlier);
  for (const auto &[cell, form] : memo.cells)
    if (r.heap.has(cell))
      carry(cell, form);
  writes = memo.writes;
}

void Loop::carry(Cell *cell, const Form &form) {
  carried.cells.insert(cell);
  carried.forms.push_back(r.join(r.formOf(r.heap[cell].contents, since), form));
}

/// What the body writes comes before all of it, in the next round.
void Loop::applyWrites() {
  for (auto [origin, write] : writes)
    r.heap.noteWrite(origin, {write.writer, write.op, ++r.time});
}

Refs Loop::enter(TypeRange leading) {
  Block *block = r.newBlock();
  for (Type type : llvm::concat<Type>(SmallVector<Type>(leading), r.typesOf(carried)))
    block->addArgument(type, r.b.getLoc());
  r.b.setInsertionPointToEnd(block);
  applyWrites();
  Refs values = r.unpack(carried, block->getArguments().drop_front(leading.size()));
  within = r.heap.mark();
  return values;
}

Refs Loop::receive(const Bundle &bundle, ValueRange values) {
  noteChanges();
  Refs terms = r.unpack(bundle, values);
  within = r.heap.mark();
  return terms;
}

void Loop::noteChanges() {
  Heap::Changes changes = r.heap.since(within);
  auto isOutside = [&](Cell *cell) { return r.heap.has(cell) && r.heap[cell].since <= since; };
  for (Cell *cell : llvm::make_first_range(changes.states))
    if (isOutside(cell))
      changed.insert(cell);
  for (auto [origin, write] : changes.writes) {
    if (origin->site && op->isProperAncestor(origin->site))
      continue;
    write.writer = isOutside(write.writer) ? write.writer : nullptr;
    if (nextWrites.try_emplace(origin, write).first->second.writer != write.writer)
      nextWrites[origin].writer = nullptr;
  }
}

Values Loop::close(ArrayRef<Ref> next) {
  bool fits = true;
  // What this round has allocated is none of what the next one will.
  auto widen = [&](Form &form, Ref term, const Form *present) {
    Form own = r.formOf(term, since);
    forEachPart(own, [&](Form &part) {
      for (Cell *origin : part.origins.takeVector())
        part.origins.insert(origin->site && op->isProperAncestor(origin->site)
                                ? r.allocations.earlier(origin, op)
                                : origin);
    });
    fits = fits && present && r.join(*present, own) == *present;
    form = r.join(form, own);
  };
  if (r.isLive) {
    noteChanges();
    nextForms.resize(next.size());
    for (auto [form, term, present] : llvm::zip(nextForms, next, carried.forms))
      widen(form, term, &present);
    // A cell that stays as it is may hold a copy that has changed.
    for (auto [cell, present] :
         llvm::zip_equal(carried.cells, llvm::drop_begin(carried.forms, next.size())))
      widen(nextCells[cell], r.heap[cell].contents, &present);
    for (Cell *cell : changed)
      if (!carried.cells.contains(cell))
        widen(nextCells[cell], r.heap[cell].contents, nullptr);
  }
  r.isLive &= fits;
  Values values = r.pack(carried, next);
  r.isLive = true;
  r.heap.undo(before);
  return values;
}

/// The next time, what lies outside the loop will be other terms.
static void forgetKnown(Form &form) {
  llvm::for_each(form.parts, forgetKnown);
  if (form.sort == Sort::Union)
    std::erase(form.parts, Form());
  if (form.sort == Sort::Union ? form.parts.empty() : form.known && form.sort != Sort::Constant)
    form = {};
}

bool Loop::mustRepeat() {
  r.b.restoreInsertionPoint(outside);
  Bundle old = std::exchange(carried, {});
  carried.forms.assign(old.forms.begin(), old.forms.begin() + std::ssize(initial));
  for (auto [form, more] : llvm::zip(carried.forms, nextForms))
    form = r.join(form, more);
  // A cell stops being written where a copy of it has come to be carried.
  for (auto [cell, form] : llvm::zip_equal(old.cells, llvm::drop_begin(old.forms, initial.size())))
    if (changed.contains(cell)) {
      carried.cells.insert(cell);
      carried.forms.push_back(r.join(form, nextCells[cell]));
    }
  for (Cell *cell : changed)
    if (!carried.cells.contains(cell))
      carry(cell, nextCells[cell]);
  bool isStable =
      carried.cells == old.cells && carried.forms == old.forms &&
      writes.size() == nextWrites.size() && llvm::all_of(nextWrites, [&](auto &entry) {
        return writes.contains(entry.first) && writes[entry.first].writer == entry.second.writer;
      });
  writes = std::exchange(nextWrites, {});
  nextForms.clear();
  nextCells.clear();
  changed.clear();

  if (!isStable && ++attempts < kMaxAttempts) {
    r.conflicts.resize(conflicts);
    r.refusals.erase(r.refusals.begin() + static_cast<ptrdiff_t>(refusals), r.refusals.end());
    return true;
  }
  if (!isStable) {
    carried = old;
    r.refuse("what this loop changes keeps growing, and has no plain form");
  }
  Rewriter::LoopMemo memo{carried.forms, {}, writes};
  llvm::for_each(memo.forms, forgetKnown);
  for (auto [cell, form] : llvm::zip(carried.cells, llvm::drop_begin(memo.forms, initial.size())))
    memo.cells[cell] = form;
  memo.forms.resize(initial.size());
  r.loops[{op, r.round}] = std::move(memo);
  return false;
}

Refs Loop::leave(const Bundle &bundle, ValueRange results) {
  applyWrites();
  return r.unpack(bundle, results);
}

/// Moves the operations, and their uses of the block's arguments.
static void moveInto(Block &target, Block &source) {
  for (auto [from, to] : llvm::zip_equal(source.getArguments(), target.getArguments()))
    from.replaceAllUsesWith(to);
  target.clear();
  target.getOperations().splice(target.end(), source.getOperations());
}

/// Only if it is unrolled are the keys constants.
static bool goesThroughKeys(scf::ForOp loop) {
  return loop
      .walk([](rt::CallOp call) {
        return call.getService().starts_with("dict_") ? WalkResult::interrupt()
                                                      : WalkResult::advance();
      })
      .wasInterrupted();
}

Refs Rewriter::rewrite(scf::ForOp op, ArrayRef<Ref> operands) {
  Values bounds;
  for (Ref bound : operands.take_front(3))
    bounds.push_back(number(bound, b.getI64Type()));
  if (std::optional<int64_t> count = constantTripCount(bounds[0], bounds[1], bounds[2]);
      count && *count <= kMaxUnrolledRounds && round <= kMaxUnrolledRounds && goesThroughKeys(op)) {
    Refs carried(operands.begin() + 3, operands.end());
    for (int64_t i = 0; i < *count && isLive; ++i) {
      llvm::SaveAndRestore inner(round, round * (kMaxUnrolledRounds + 1) + i + 1);
      carried.insert(carried.begin(), ssa(b.add(bounds[0], b.mul(b.integer(i), bounds[2]))));
      carried = run(*op.getBody(), carried);
    }
    return carried;
  }
  Loop loop(*this, op, operands.drop_front(3));
  Block *body;
  do {
    Refs arguments = loop.enter(b.getI64Type());
    body = b.getBlock();
    arguments.insert(arguments.begin(), ssa(body->getArgument(0)));
    b.create<scf::YieldOp>(loop.close(run(*op.getBody(), arguments)));
  } while (loop.mustRepeat());
  auto result = b.create<scf::ForOp>(bounds[0], bounds[1], bounds[2], loop.start());
  moveInto(*result.getBody(), *body);
  return loop.leave(loop.carried, result.getResults());
}

Refs Rewriter::rewrite(scf::WhileOp op, ArrayRef<Ref> operands) {
  Loop loop(*this, op, operands);
  Bundle passed;
  Block *test, *body;
  bool ends;
  do {
    Refs arguments = loop.enter({});
    test = b.getBlock();
    Refs outcome = run(*op.getBeforeBody(), arguments);
    ends = isLive;
    outcome.resize(op.getNumResults() + 1, undefined);
    passed = {{}, loop.carried.cells};
    admit(passed, ArrayRef(outcome).drop_front(), loop.since);
    Value goesOn = number(outcome[0], b.getI1Type());
    b.create<scf::ConditionOp>(goesOn, pack(passed, ArrayRef(outcome).drop_front()));

    b.setInsertionPointToEnd(body = newBlock());
    for (Type type : typesOf(passed))
      body->addArgument(type, b.getLoc());
    b.create<scf::YieldOp>(
        loop.close(run(*op.getAfterBody(), loop.receive(passed, body->getArguments()))));
  } while (loop.mustRepeat());
  auto result = b.create<scf::WhileOp>(typesOf(passed), loop.start(), nullptr, nullptr);
  moveInto(*result.getBeforeBody(), *test);
  moveInto(*result.getAfterBody(), *body);
  isLive &= ends;
  return loop.leave(passed, result.getResults());
}

} // namespace quench::plain
