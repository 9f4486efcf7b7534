#include "conversions/TsToNd/Values/Facts.h"

#include "lib/Support/Limits.h"

#include <bit>

namespace quench::evaluation {

static bool predates(const Polynomial &polynomial, std::optional<Mark> mark) {
  return !mark || llvm::all_of(polynomial.terms(), [&](const Polynomial::Term &term) {
    return term.factors.empty() || term.factors.back() < mark->symbol;
  });
}

Form formOf(Fact fact, const Integers &integers, std::optional<Mark> since) {
  if (fact->isUnknown())
    return {Kind::Unknown};
  Form form{.kind = fact->kind, .detail = fact->detail, .site = fact->site};
  bool inScope = !since || fact->serial < since->serial;
  switch (fact->kind) {
  case Kind::Int:
    form.range = integers.range(fact->integer);
    inScope = predates(fact->integer, since);
    break;
  case Kind::Bool:
  case Kind::Float:
  case Kind::Str:
    inScope |= !fact->value;
    break;
  case Kind::Tensor:
    for (const Polynomial &given : fact->sizes) {
      Polynomial size = predates(given, since) ? given : integers.simplify(given);
      form.sizes.push_back(predates(size, since) ? std::optional(size) : std::nullopt);
    }
    break;
  case Kind::Union:
    form.items = fact->members;
    break;
  case Kind::Tuple:
  case Kind::Complex:
  case Kind::List:
  case Kind::Dict:
  case Kind::Object:
    form.isVirtual = fact->cell;
    for (Fact item : fact->cell ? fact->cell->items : fact->items)
      form.items.push_back(formOf(item, integers, since));
    inScope &= !isCompound(fact->kind);
    break;
  default: // The kind and the detail say all.
    inScope = false;
  }
  form.known = inScope ? fact : nullptr;
  return form;
}

Form storable(const Form &form) {
  Form result{.kind = form.kind, .detail = form.detail, .site = form.site};
  for (const std::optional<Polynomial> &size : form.sizes)
    result.sizes.push_back(size && size->constant() ? size : std::nullopt);
  if (!form.isVirtual)
    for (const Form &item : form.items)
      result.items.push_back(storable(item));
  return result;
}

namespace {

/// Stops at the limits, so that it is itself quick on a value that has doubled many times.
struct PartCounter {
  int64_t count = 0;

  template <typename Part>
  bool exceeds(llvm::ArrayRef<Part> parts, int64_t depth) {
    return !parts.empty() &&
           (++count > kMaxParts || depth > kMaxPartDepth ||
            llvm::any_of(parts, [&](const Part &part) { return exceeds(part, depth + 1); }));
  }
  bool exceeds(const Form &form, int64_t depth) { return exceeds<Form>(form.items, depth); }
  bool exceeds(Fact fact, int64_t depth) {
    if (fact->is(Kind::Union))
      return exceeds<Form>(fact->members, depth);
    // What was saved with the model cannot double.
    return !(fact->cell && fact->cell->global) &&
           exceeds<Fact>(fact->cell ? fact->cell->items : fact->items, depth);
  }
};

} // namespace

bool isOversized(llvm::ArrayRef<Fact> items) { return PartCounter().exceeds(items, 1); }

bool isSame(Fact a, Fact b) {
  if (a == b)
    return true;
  if (!a || !b || a->kind != b->kind || a->detail != b->detail || a->value != b->value)
    return false;
  if (a->is(Kind::Union)) // One may have been narrowed.
    return false;
  return a->cell == b->cell && a->truth == b->truth && a->integer == b->integer &&
         std::bit_cast<int64_t>(a->real) == std::bit_cast<int64_t>(b->real) && a->text == b->text &&
         std::ranges::equal(a->items, b->items, isSame);
}

} // namespace quench::evaluation
