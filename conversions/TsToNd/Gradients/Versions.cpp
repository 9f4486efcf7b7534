#include "conversions/TsToNd/Gradients/Versions.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace quench::evaluation;

namespace quench::gradients {

constexpr size_t kMostSizes = 2;

static Site siteOf(Evaluator &e, func::FuncOp method) {
  return e.decisions.child(Decisions::kRoot, method.getSymNameAttr().getAsOpaquePointer());
}

// Each evaluation binds the arguments first, so their sizes always get the same symbols.
Fact requestVersions(Evaluator &e, Fact size) {
  Polynomial given = e.integers.simplify(size->integer);
  if (!e.recorder.isOn || given.degree() != 1 || e.integers.decide({Comparison::Equal, given, 1}))
    return e.none();
  Polynomial::Symbol symbol = given.terms().back().factors.back();
  auto query = e.integers.emit(given).getDefiningOp<nd::SizeOp>();
  Operation *argument = query ? query.getTensor().getDefiningOp() : nullptr;
  auto method = argument ? dyn_cast_if_present<func::FuncOp>(argument->getParentOp()) : nullptr;
  if (!method || !argument->hasAttr(kArgument) ||
      e.decisions.specializations(siteOf(e, method)).size() == kMostSizes)
    return e.none();
  e.decisions.specialize(siteOf(e, method), {symbol, 0}, {1, 1});
  return e.decisions.isStale() ? e.never() : e.none();
}

/// A version can change a virtual container only if it has made that itself.
static std::vector<Fact> ownCopies(Evaluator &e, Facts facts) {
  std::vector<Fact> copies(facts);
  for (Fact &fact : copies)
    if (fact->cell && !fact->cell->global)
      fact = e.container(fact->kind, e.decisions.child(fact->site, nullptr, e.context),
                         ownCopies(e, fact->cell->items), fact->detail);
    else if (fact->is(Kind::Tuple) && fact->detail > 0)
      fact = e.tuple(ownCopies(e, fact->items));
  return copies;
}

static Fact inVersions(Evaluator &e, ArrayRef<Specialization> sizes, Facts arguments,
                       function_ref<Fact(Facts)> body) {
  if (sizes.empty())
    return body(arguments);
  auto version = [&](bool isOne) {
    llvm::SaveAndRestore inside(e.context, e.decisions.child(e.context, nullptr, isOne));
    llvm::SaveAndRestore mode(e.recorder.records);
    return inVersions(e, sizes.drop_front(), ownCopies(e, arguments), body);
  };
  return e.branch(
      e.compare({Comparison::Equal, Polynomial::symbol(sizes[0].first.first), 1}),
      [&] { return version(true); }, [&] { return version(false); });
}

Fact inVersions(Evaluator &e, Facts arguments, function_ref<Fact(Facts)> body) {
  auto method = cast<func::FuncOp>(e.builder.getBlock()->getParentOp());
  return inVersions(e, e.decisions.specializations(siteOf(e, method)), arguments, body);
}

} // namespace quench::gradients
