// Evaluates ts.if and ts.loop, and decides which loops to unroll.
#include "conversions/TsToNd/Evaluator/Evaluator.h"
#include "lib/Support/Limits.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using llvm::SaveAndRestore;

namespace quench::evaluation {

Fact Evaluator::evaluateIf(ts::IfOp op, Fact condition) {
  auto whenTrue = [&] { return evaluate(op.getThenRegion().front(), {}); };
  auto whenFalse = [&] { return evaluate(op.getElseRegion().front(), {}); };
  if (!op.getElseRegion().front().getOps<ts::RaiseOp>().empty())
    return branch(negate(condition), whenFalse, whenTrue);
  return branch(condition, whenTrue, whenFalse);
}

/// The library loops over dimensions, and hides a count with nd.opaque where it means a real loop.
/// A user's short counted loop is unrolled, and so is a longer one that works through a list.
bool Evaluator::shouldUnroll(ts::LoopOp op, Fact limit) {
  constexpr int64_t kShort = 4, kOverList = 64, kMaxUnrolled = 256;
  std::optional<int64_t> count = constantOf(limit);
  if (userCall)
    return count && (*count <= kMaxIterations || *count == INT64_MAX);
  if (decisions.mustUnroll(here()))
    return true;
  bool breaks = !op.getBody()->getTerminator()->getOperand(0).getDefiningOp<ts::ConstantOp>();
  if (!count || breaks || *count > kOverList || *count * unrolledCopies > kMaxUnrolled)
    return false;
  return *count <= kShort ||
         llvm::any_of(op.getBody()->getOps<ts::OperatorCallOp>(), [](ts::OperatorCallOp call) {
           return call.getCallee() == "aten::__getitem__.t";
         });
}

static Operation *lastOperation(const OpBuilder &builder) {
  Block::iterator point = builder.getInsertionPoint();
  return point == builder.getBlock()->begin() ? nullptr : &*std::prev(point);
}

Fact Evaluator::evaluateLoop(ts::LoopOp op, Facts operands) {
  Fact limit = operands[0], carried = tuple(operands.drop_front());
  Site site = here();
  auto iterate = [&](int64_t copy, Fact index, Fact values) {
    SaveAndRestore inside(context, decisions.child(site, op.getBody(), copy));
    std::vector<Fact> arguments = values->items;
    arguments[0] = index;
    return evaluate(*op.getBody(), arguments);
  };
  auto results = [&](Fact values) {
    return values->is(Kind::Never) ? values : tuple(Facts(values->items).drop_front());
  };

  bool unrolls = shouldUnroll(op, limit), entered = false;
  int64_t done = 0;
  for (;; ++done) {
    if (carried->is(Kind::Never) || carried->items[0]->isUnknown())
      return carried->is(Kind::Never) ? carried : make({Kind::Unknown});
    std::optional<bool> goesOn = truthOf(carried->items[0]);
    std::optional<bool> below = integers.decide({Comparison::Less, done, limit->integer});
    if (goesOn == false || below == false)
      return results(carried);
    entered = goesOn && below;
    if (!unrolls || !entered || done == kMaxIterations ||
        (userCall && ++libraryIterations > kMaxInOneOperator))
      break;
    int64_t copies = userCall ? 1 : std::min(constantOf(limit).value_or(1), kMaxIterations);
    SaveAndRestore more(unrolledCopies, std::min(unrolledCopies * copies, kMaxIterations));
    carried = iterate(done, integer(done), carried);
  }

  SaveAndRestore deeper(loopDepth, loopDepth + !userCall);
  if (loopDepth > kMaxLoopDepth)
    return exceed("loops are nested more than " + Twine(kMaxLoopDepth) + " deep", "");
  size_t refusedBefore = refusals.size();
  bool bodyEnds = false;
  Operation *before = lastOperation(builder);
  std::optional<Fact> last = loop(done, limit->integer, carried, [&](Fact index, Fact values) {
    Fact next = iterate(-1, index, values);
    bodyEnds |= !next->is(Kind::Never);
    return next;
  });
  if (auto emitted = dyn_cast_if_present<scf::ForOp>(lastOperation(builder));
      op->hasAttr(kernel::kParallelAttribute) && emitted && emitted != before)
    emitted->setAttr(kernel::kParallelAttribute, builder.getUnitAttr());
  // A loop that is sure to raise is followed by its body, whose error then ends the path.
  if (entered && !bodyEnds && refusals.size() == refusedBefore)
    return results(iterate(done, integer(done), carried));
  if (!last)
    last = refuse("the types of this loop's variables keep changing",
                  "a loop cannot add a dimension in each of a run-time number of iterations");
  // What failed may need a value that each iteration has as a constant.
  if (refusals.size() > refusedBefore && entered && !unrolls && !decisions.isStale())
    decisions.unroll(site);
  return results(*last);
}

} // namespace quench::evaluation
