#include "dialects/kernel/Analysis/SharedRows.h"

using namespace mlir;

namespace quench::kernel {
namespace {

/// A stage's use of memory. A gather, and a matmul's factor, may be at any address.
struct Touch {
  const Candidate *stage;
  Value handle;
  const Linear *address;
  bool writes;
};

SmallVector<Touch> touchesOf(const Candidate &stage) {
  SmallVector<Touch> all;
  for (const Operand &output : stage.outputs)
    all.push_back({&stage, output.tensor, &output.address, true});
  for (const Operand &input : stage.inputs)
    if (!input.isIota())
      all.push_back({&stage, input.tensor, &input.address, false});
  for (Value source : stage.indexed)
    all.push_back({&stage, source, nullptr, false});
  return all;
}

SmallVector<std::pair<Touch, Touch>> conflictsOf(const Candidate &x, const Candidate &y,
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
    Run next{touch.stage->sizes[loop], touch.address->steps[loop]};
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
        left, [&](unsigned loop) { return touch.address->steps[loop] == run.step * size; });
    if (next == left.end())
      return std::nullopt;
    size = size * touch.stage->sizes[*next];
    taken.insert(taken.begin(), *next);
    left.erase(next);
  }
  free = left;
  return taken;
}

Order movingLoops(const Touch &touch, const Order &except) {
  return llvm::filter_to_vector(ascending(0, touch.address->steps.size()), [&](unsigned loop) {
    return touch.stage->sizes[loop] != 1 && touch.address->steps[loop] != 0 &&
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
      write.stage->keptLoops(), [&](unsigned loop) { return !llvm::is_contained(ownRows, loop); });
  Polynomial shift = touch.address->offset - write.address->offset;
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
bool liesWithinWrites(const Touch &touch, const Order &rows, const Candidate &writer,
                      const Order &ownRows) {
  return touch.address && llvm::any_of(touchesOf(writer), [&](const Touch &write) {
           return write.writes && write.handle == touch.handle &&
                  liesWithin(touch, rows, write, ownRows);
         });
}

/// The loops of `touch` that go through the rows of `known`.
std::optional<Order> rowsLike(const Touch &known, const Touch &touch) {
  if (!known.address || !touch.address)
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

Polynomial countOf(const Candidate &stage, const Order &loops) {
  return product(llvm::map_to_vector(loops, [&](unsigned loop) { return stage.sizes[loop]; }));
}

bool areIndependent(const Candidate &x, const Candidate &y, MayAlias mayAlias) {
  return llvm::all_of(conflictsOf(x, y, mayAlias), [&](const std::pair<Touch, Touch> &pair) {
    return pair.first.writes && pair.second.writes && x.partOf && x.partOf == y.partOf;
  });
}

std::optional<Order> rowsSharedWith(ArrayRef<Candidate> group, const Candidate &stage,
                                    MayAlias mayAlias) {
  SmallVector<std::pair<Touch, Touch>> conflicts;
  for (const Candidate &member : group)
    conflicts.append(conflictsOf(member, stage, mayAlias));
  // With no conflict, any loops that count as many rows will do.
  std::optional<Order> rows =
      conflicts.empty() ? stage.keptLoops() : rowsLike(conflicts[0].first, conflicts[0].second);
  if (!rows || countOf(stage, *rows) != countOf(group[0], *group[0].rows))
    return std::nullopt;
  auto isKept = [&](unsigned loop) { return llvm::is_contained(stage.keptLoops(), loop); };
  if (stage.kind == StageKind::Reduction &&
      (!llvm::all_of(*rows, isKept) || countOf(stage, *rows) != countOf(stage, stage.keptLoops())))
    return std::nullopt;
  for (auto &[known, own] : conflicts) {
    const Order &knownRows = *known.stage->rows;
    if ((known.writes && !liesWithinWrites(own, *rows, *known.stage, knownRows)) ||
        (own.writes && !liesWithinWrites(known, knownRows, stage, *rows)))
      return std::nullopt;
  }
  return rows;
}

} // namespace quench::kernel
