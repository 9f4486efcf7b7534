// Compiles a whole method twice, where an argument's size of 1 changes a rank.
//
// After `types.squeeze(-1)` on `i64[N]`, all that follows would otherwise be a union of two ranks.
// Operators multiply its members, nothing fuses across it, and its gradients go through a table.
#include "conversions/TsToNd/Evaluator/Evaluator.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace quench::evaluation {

constexpr size_t kMaxSizes = 2;
/// Without gradients, clones pay once unions have cost half as much again as the operators so
/// far, and this many copies more.
constexpr int64_t kCheapCopies = 32;

// Each evaluation binds the arguments first, so their sizes always get the same symbols.
Fact Evaluator::preferClones(Fact size) {
  Polynomial given = integers.simplify(size->integer);
  std::optional<Polynomial::Symbol> symbol = symbolOf(given);
  if (symbol && *symbol < clones.argumentSymbols && !integers.decide({Comparison::Equal, given, 1}))
    clones.candidate = symbol;
  return requestsClone() ? never() : none();
}

bool Evaluator::requestsClone() {
  bool pays = decisions.clonesForSpeed && clones.copies > clones.operators * 3 / 2 + kCheapCopies;
  if (!clones.candidate || !(recorder.isOn || pays))
    return false;
  Polynomial::Symbol symbol = *std::exchange(clones.candidate, std::nullopt);
  if (decisions.specializations(clones.site).size() == kMaxSizes)
    return false;
  decisions.specialize(clones.site, {symbol, 0}, {1, 1});
  return decisions.isStale();
}

/// A clone can change a virtual container only if it has made that itself.
static std::vector<Fact> ownCopies(Evaluator &e, Facts facts) {
  std::vector<Fact> copies(facts);
  for (Fact &fact : copies)
    if (fact->cell && !fact->cell->global)
      fact = e.container(fact->kind,
                         e.decisions.child(fact->site, nullptr, static_cast<int64_t>(e.context)),
                         ownCopies(e, fact->cell->items), fact->detail);
    else if (fact->is(Kind::Tuple) && fact->detail > 0)
      fact = e.tuple(ownCopies(e, fact->items));
  return copies;
}

static Fact inClones(Evaluator &e, ArrayRef<Specialization> sizes, function_ref<Fact(Facts)> method,
                     Facts arguments) {
  if (sizes.empty())
    return method(arguments);
  auto clone = [&](bool isOne) {
    llvm::SaveAndRestore inside(e.context, e.decisions.child(e.context, nullptr, isOne));
    llvm::SaveAndRestore mode(e.recorder.records);
    return inClones(e, sizes.drop_front(), method, ownCopies(e, arguments));
  };
  return e.branch(
      e.compare({Comparison::Equal, Polynomial::symbol(sizes[0].first.first), 1}),
      [&] { return clone(true); }, [&] { return clone(false); });
}

Fact Evaluator::invokeInClones(Facts arguments, function_ref<Fact(Facts)> method) {
  clones = {.site = context, .argumentSymbols = integers.symbolCount()};
  return inClones(*this, decisions.specializations(context), method, arguments);
}

} // namespace quench::evaluation
