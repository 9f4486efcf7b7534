// Emits the branches and loops that depend on run time, and joins the values of their paths.
#include "conversions/TsToNd/Values/Emitter.h"
#include "lib/Support/Limits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace quench::evaluation {

void Emitter::evaluate(Arm &arm, Mark since, Path path) {
  OpBuilder::InsertionGuard insertion(builder);
  Location location = builder.getLoc();
  builder.setInsertionPointToEnd(arm.block.get());
  arm.region = mergedInto.emplace_back(mergedInto.size());
  llvm::SaveAndRestore inside(region, arm.region);
  llvm::SaveAndRestore current(currentArm, &arm);
  arm.since = since;
  integers.enter();
  bool records = recorder.records;
  arm.result = path();
  if (std::exchange(recorder.records, records) != records && !arm.result->is(Kind::Never))
    arm.result = refuse("the grad mode must not depend on a run-time branch or loop");
  arm.form = evaluation::formOf(arm.result, integers, since);
  arm.learned = integers.leave();
  swapVersions(arm);
  builder.setLoc(location);
}

void Emitter::learn(Fact condition, bool truth) {
  for (const Relation &relation : condition->implies[truth])
    integers.learn(relation);
}

void Emitter::splice(Block &block) {
  builder.getBlock()->getOperations().splice(builder.getInsertionPoint(), block.getOperations());
}

/// Computes the arm's values for the form's holes, at its end and with what it has learned.
SmallVector<Value> Emitter::yield(Arm &arm, const Form &form) {
  OpBuilder::InsertionGuard insertion(builder);
  builder.setInsertionPointToEnd(arm.block.get());
  integers.enter();
  integers.adopt(arm.learned);
  SmallVector<Value> values;
  swapVersions(arm);
  fillHoles(form, arm.result, values);
  swapVersions(arm);
  integers.leave();
  return values;
}

Fact Emitter::guard(Fact raises, Arm &raising) {
  auto op = builder.create<scf::IfOp>(raises->value, /*withElseRegion=*/false);
  op.thenBlock()->getOperations().splice(op.thenBlock()->begin(), raising.block->getOperations());
  learn(raises, false);
  return none();
}

/// What follows from the outcome of `condition ? a : b`, where one of the two is a constant.
static void deriveImplications(Node &result, Fact condition, Fact a, Fact b) {
  for (bool taken : {true, false}) {
    Fact constant = taken ? b : a, other = taken ? a : b;
    if (!constant->is(Kind::Bool) || !other->is(Kind::Bool) || constant->value)
      continue;
    bool outcome = !constant->truth;
    result.implies[outcome] = condition->implies[taken];
    llvm::append_range(result.implies[outcome], other->implies[outcome]);
  }
}

Fact Emitter::join(Fact condition, Arm &first, Arm &second) {
  Form form = decisions.join(first.form, second.form);
  SmallVector<Value> a = yield(first, form), b = yield(second, form), joined;
  auto isFree = [](Arm &arm) {
    return llvm::all_of(*arm.block, [](Operation &op) { return isPure(&op); });
  };
  bool selects = isFree(first) && isFree(second);
  if (selects) {
    splice(*first.block);
    splice(*second.block);
    for (auto [x, y] : llvm::zip(a, b))
      joined.push_back(builder.create<arith::SelectOp>(condition->value, x, y));
  } else {
    auto op = builder.create<scf::IfOp>(ValueRange(a).getTypes(), condition->value,
                                        /*addThenBlock=*/false, /*addElseBlock=*/false);
    op.getThenRegion().push_back(first.block.release());
    op.getElseRegion().push_back(second.block.release());
    OpBuilder::atBlockEnd(op.thenBlock()).create<scf::YieldOp>(op.getLoc(), a);
    OpBuilder::atBlockEnd(op.elseBlock()).create<scf::YieldOp>(op.getLoc(), b);
    llvm::append_range(joined, op.getResults());
  }
  ValueRange values(joined);
  Fact result = fromHoles(form, values);
  if (!selects || !result->is(Kind::Tuple) || result->detail != std::ssize(result->items))
    return result;

  // `and` and `or` arrive as branches, and would otherwise forget the comparisons inside them.
  std::vector<Fact> items = result->items;
  for (auto [index, item] : llvm::enumerate(items))
    if (item->is(Kind::Bool) && !form.items[index].known && first.result->is(Kind::Tuple) &&
        second.result->is(Kind::Tuple)) {
      Node node = *item;
      deriveImplications(node, condition, first.result->items[index], second.result->items[index]);
      item = make(std::move(node));
    }
  return tuple(items);
}

Fact Emitter::branch(Fact condition, Path first, Path second) {
  if (std::optional<bool> truth = truthOf(condition))
    return *truth ? first() : second();

  Mark before = mark();
  Arm taken, other;
  evaluate(taken, before, [&] {
    learn(condition, true);
    return first();
  });
  if (taken.result->is(Kind::Never)) {
    guard(condition, taken);
    return second();
  }
  evaluate(other, before, [&] {
    learn(condition, false);
    return second();
  });
  if (!other.result->is(Kind::Never))
    return joinWithVersions(condition, taken, other);

  guard(negate(condition), other);
  splice(*taken.block);
  integers.adopt(std::move(taken.learned));
  mergedInto[taken.region] = region;
  keepVersions(taken);
  return taken.result;
}

Fact Emitter::split(Fact fact, function_ref<Fact(Fact)> use) {
  if (!fact->is(Kind::Union))
    return use(fact);
  fact->isSole = false;
  std::function<Fact(ArrayRef<Form>)> among = [&](ArrayRef<Form> members) {
    const Form &member = members.front();
    auto kind = static_cast<int32_t>(member.kind);
    auto take = [&] {
      llvm::SaveAndRestore inside(
          context, decisions.child(context, nullptr, int64_t{member.detail} << 8 | kind));
      Fact chosen = unbox(fact->value, member);
      chosen->seen = fact->seen;
      return use(chosen);
    };
    if (members.size() == 1)
      return take();
    Fact matches = number(builder.create<rt::IsOp>(fact->value, kind, member.detail));
    return branch(matches, take, [&] { return among(members.drop_front()); });
  };
  return inCopies(std::ssize(fact->members), [&] { return among(fact->members); });
}

Fact Emitter::inCopies(int64_t count, Path path) {
  if (copies * count > kMaxCopies)
    return exceed("this needs more than " + Twine(kMaxCopies) +
                      " copies, for the ranks, dtypes and dimensions that only the run decides",
                  "give its operands one rank and dtype, as squeeze(dim) or to(torch.float32) do");
  llvm::SaveAndRestore more(copies, copies * count);
  return path();
}

/// A range that grows in one iteration would grow in each.
static void forgetRanges(Form &form) {
  if (!form.known)
    form.range = {};
  llvm::for_each(form.items, forgetRanges);
}

/// The highest rank that the form admits, or -1 if it has no tensor.
static int64_t highestRank(const Form &form) {
  int64_t rank = form.kind == Kind::Tensor ? std::ssize(form.sizes) : -1;
  for (const Form &item : form.items)
    rank = std::max(rank, highestRank(item));
  return rank;
}

static bool gainsRank(const Form &before, const Form &after) {
  return llvm::any_of(llvm::zip(before.items, after.items), [](auto variable) {
    int64_t earlier = highestRank(std::get<0>(variable));
    return earlier >= 0 && highestRank(std::get<1>(variable)) > earlier;
  });
}

std::optional<Fact> Emitter::loop(const Polynomial &first, const Polynomial &limit, Fact carried,
                                  function_ref<Fact(Fact, Fact)> body) {
  Mark before = mark();
  llvm::SaveAndRestore inLoop(loopStart, before.serial);
  Form form = formOf(carried);
  // A change of a tensor in the body concerns the uses before it too, in the next iteration.
  auto countChanged = [this, start = changes] {
    return llvm::count_if(lastChanges, [&](const auto &group) { return group.second > start; });
  };
  for (int attempt = 0, gains = 0; attempt < kMaxAttempts && gains <= kMaxRankGains; ++attempt) {
    SmallVector<Type> types{builder.getI64Type()};
    holeTypes(form, types);
    auto changed = countChanged();
    Arm arm;
    arm.block->addArguments(types, SmallVector<Location>(types.size(), builder.getLoc()));
    evaluate(arm, before, [&] {
      llvm::SaveAndRestore inBody(loopRegion, region);
      Polynomial index =
          integers.opaque(arm.block->getArgument(0), {integers.range(first).low, INT64_MAX - 1});
      integers.learn({Comparison::Less, index, limit});
      ValueRange holes = arm.block->getArguments().drop_front();
      return body(integer(index), fromHoles(form, holes));
    });
    Form wider = decisions.join(form, arm.form);
    forgetRanges(wider);
    if (decisions.isSameForm(wider, form) && countChanged() == changed)
      return emitLoop(first, limit, carried, form, arm);
    gains += gainsRank(form, wider);
    form = std::move(wider);
  }
  return std::nullopt;
}

Fact Emitter::emitLoop(const Polynomial &first, const Polynomial &limit, Fact carried,
                       const Form &form, Arm &body) {
  if (form.items[0].kind == Kind::Unknown)
    return tuple(std::vector(form.items.size(), make({Kind::Unknown})));
  Value start = integers.emit(first), end = integers.emit(limit), step = integers.emit(1);
  SmallVector<Value> initial, next(body.block->getArguments().drop_front());
  fillHoles(form, carried, initial);
  if (!body.result->is(Kind::Never))
    next = yield(body, form);
  Block *block = body.block.release();
  auto atEnd = ImplicitLocOpBuilder(builder.getLoc(), builder.getContext());
  atEnd.setInsertionPointToEnd(block);

  ValueRange results;
  if (Fact goesOn = form.items[0].known) {
    if (goesOn->value)
      end = builder.create<arith::SelectOp>(goesOn->value, end, start);
    auto op = builder.create<scf::ForOp>(start, end, step, initial);
    op.getBody()->erase();
    op.getRegion().push_back(block);
    atEnd.create<scf::YieldOp>(next);
    results = op.getResults();
  } else {
    initial.insert(initial.begin(), start);
    next.insert(next.begin(), atEnd.create<arith::AddIOp>(block->getArgument(0), step));
    auto test = [&](OpBuilder &b, Location at, ValueRange values) {
      Value below = b.create<arith::CmpIOp>(at, arith::CmpIPredicate::slt, values[0], end);
      b.create<scf::ConditionOp>(at, b.create<arith::AndIOp>(at, below, values[1]), values);
    };
    auto op = builder.create<scf::WhileOp>(block->getArgumentTypes(), initial, test, nullptr);
    op.getAfterBody()->erase();
    op.getAfter().push_back(block);
    atEnd.create<scf::YieldOp>(next);
    results = op.getResults().drop_front();
  }
  return fromHoles(form, results);
}

} // namespace quench::evaluation
