#include "conversions/NdToLinalg/SharedRows.h"

using namespace mlir;

namespace quench::lowering {
namespace {

/// A stage's use of memory. A gather, and a product's operand, may be at any place.
struct Touch {
  const Stage *stage;
  Value handle;
  const Linear *place;
  bool writes;
};

SmallVector<Touch> touchesOf(const Stage &stage) {
  const Kernel &kernel = stage.kernel;
  SmallVector<Touch> all{{&stage, kernel.target, &kernel.place, true}};
  for (auto &[term, place] : kernel.otherResults)
    all.push_back({&stage, kernel.target, &place, true});
  for (const Term &term : kernel.terms)
    if (term.kind == Term::Load || term.kind == Term::Gather)
      all.push_back({&stage, term.value, term.kind == Term::Load ? &term.place : nullptr, false});
  if (stage.kind == Stage::Product)
    for (Value operand : {stage.operands.left.handle, stage.operands.panels.handle})
      all.push_back({&stage, operand, nullptr, false});
  return all;
}

SmallVector<std::pair<Touch, Touch>> conflictsOf(const Stage &x, const Stage &y,
                                                 MayAlias mayAlias) {
  SmallVector<std::pair<Touch, Touch>> all;
  SmallVector<Touch> others = touchesOf(y);
  for (const Touch &first : touchesOf(x))
    for (const Touch &second : others)
      if ((first.writes || second.writes) && mayAlias(first.handle, second.handle))
        all.emplace_back(first, second);
  return all;
}

/// Evenly spaced elements.
struct Run {
  Polynomial size, step;
  bool operator==(const Run &) const = default;
};

/// The elements that these loops go through, with neighbours merged where they can be.
SmallVector<Run> runsOf(const Touch &touch, const Order &loops) {
  SmallVector<Run> runs;
  for (unsigned loop : loops) {
    Run next{touch.stage->kernel.sizes[loop], touch.place->steps[loop]};
    if (next.size == 1)
      continue;
    if (!runs.empty() && runs.back().step == next.step * next.size)
      next.size = next.size * runs.pop_back_val().size;
    runs.push_back(next);
  }
  return runs;
}

/// Takes those of the free loops that go through just this run, from the outermost.
std::optional<Order> takeLoops(const Run &run, const Touch &touch, Order &free) {
  Order taken, left = free;
  for (Polynomial size = 1; size != run.size;) {
    auto *next = llvm::find_if(
        left, [&](unsigned loop) { return touch.place->steps[loop] == run.step * size; });
    if (next == left.end())
      return std::nullopt;
    size = size * touch.stage->kernel.sizes[*next];
    taken.insert(taken.begin(), *next);
    left.erase(next);
  }
  free = left;
  return taken;
}

Order movingLoops(const Touch &touch, const Order &except) {
  return llvm::filter_to_vector(ascending(0, touch.place->steps.size()), [&](unsigned loop) {
    return touch.stage->kernel.sizes[loop] != 1 && touch.place->steps[loop] != 0 &&
           !llvm::is_contained(except, loop);
  });
}

/// Whether each row of `touch` stays within what the same row of `write` writes.
bool liesWithin(const Touch &touch, const Order &rows, const Touch &write, const Order &ownRows) {
  SmallVector<Run> outer = runsOf(write, ownRows);
  if (runsOf(touch, rows) != outer ||
      llvm::any_of(outer, [](const Run &run) { return run.step == 0; }))
    return false;
  Order free = movingLoops(touch, rows);
  Order inner = llvm::filter_to_vector(
      write.stage->order, [&](unsigned loop) { return !llvm::is_contained(ownRows, loop); });
  Polynomial shift = touch.place->offset - write.place->offset;
  for (const Run &run : runsOf(write, inner)) {
    if (takeLoops(run, touch, free) || run.step != 1)
      continue;
    std::optional<int64_t> element = shift.constant();
    if (element >= 0 && element < run.size.constant())
      shift = 0;
  }
  return free.empty() && shift == 0;
}

/// A stage's writes never meet, so it is enough to lie within one of them.
bool liesWithinWrites(const Touch &touch, const Order &rows, const Stage &writer,
                      const Order &ownRows) {
  return touch.place && llvm::any_of(touchesOf(writer), [&](const Touch &write) {
           return write.writes && write.handle == touch.handle &&
                  liesWithin(touch, rows, write, ownRows);
         });
}

/// The loops of `touch` that go through the rows of `known`.
std::optional<Order> rowsLike(const Touch &known, const Touch &touch) {
  if (!known.place || !touch.place)
    return std::nullopt;
  Order rows, free = movingLoops(touch, {});
  for (const Run &run : runsOf(known, *known.stage->rows)) {
    std::optional<Order> loops = takeLoops(run, touch, free);
    if (!loops)
      return std::nullopt;
    rows.append(*loops);
  }
  return rows;
}

} // namespace

Polynomial countOf(const Stage &stage, const Order &loops) {
  return product(
      llvm::map_to_vector(loops, [&](unsigned loop) { return stage.kernel.sizes[loop]; }));
}

bool areIndependent(const Stage &x, const Stage &y, MayAlias mayAlias) {
  return llvm::all_of(conflictsOf(x, y, mayAlias), [&](const std::pair<Touch, Touch> &pair) {
    return pair.first.writes && pair.second.writes && x.whole && x.whole == y.whole;
  });
}

std::optional<Order> rowsSharedWith(ArrayRef<Stage> group, const Stage &stage, MayAlias mayAlias) {
  SmallVector<std::pair<Touch, Touch>> conflicts;
  for (const Stage &member : group)
    conflicts.append(conflictsOf(member, stage, mayAlias));
  // With no conflict, any loops that count as many rows will do.
  std::optional<Order> rows =
      conflicts.empty() ? stage.order : rowsLike(conflicts[0].first, conflicts[0].second);
  if (!rows || countOf(stage, *rows) != countOf(group[0], *group[0].rows))
    return std::nullopt;
  auto isKept = [&](unsigned loop) { return llvm::is_contained(stage.order, loop); };
  if (stage.kind == Stage::Reduction &&
      (!llvm::all_of(*rows, isKept) || countOf(stage, *rows) != countOf(stage, stage.order)))
    return std::nullopt;
  for (auto &[known, own] : conflicts) {
    const Order &knownRows = *known.stage->rows;
    if ((known.writes && !liesWithinWrites(own, *rows, *known.stage, knownRows)) ||
        (own.writes && !liesWithinWrites(known, knownRows, stage, *rows)))
      return std::nullopt;
  }
  return rows;
}

} // namespace quench::lowering
