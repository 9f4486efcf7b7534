// Python's `==`, `is` and `in`, over terms.
#include "conversions/NdToPlain/Services.h"

using namespace mlir;

namespace quench::plain {

using Predicate = arith::CmpIPredicate;

Ref refuseStrings(Rewriter &r) {
  return r.refuse("the model works on strings at run time, which plain tensors cannot hold");
}

static Value haveEqualItems(Rewriter &r, Ref a, Ref c) {
  PlainBuilder &b = r.b;
  if (a->sort == Sort::Items && c->sort == Sort::Items && a->keys == c->keys) {
    Value all = b.truth(a->items.size() == c->items.size());
    for (auto [one, other] : llvm::zip(a->items, c->items))
      all = b.both(all, areEqual(r, one, other));
    return all;
  }
  if (r.isLive && a->tag.kind != QUENCH_LIST)
    r.refuse("these dictionaries cannot be compared as plain tensors");
  if (!r.isLive)
    return b.truth(false);
  Value length = r.lengthOf(a), same = b.compare(Predicate::eq, length, r.lengthOf(c));
  Ref left = r.asColumns(a), right = r.asColumns(c);
  if (left->element.sort == Sort::Undefined || right->element.sort == Sort::Undefined)
    return same;
  Form flag{.sort = Sort::Ssa, .tag = {QUENCH_BOOL}, .type = b.getI1Type()};
  Ref each = r.collected(flag, b.select(same, length, b.integer(0)), [&](Value i) {
    return r.ssa(areEqual(r, r.elementAt(left, i), r.elementAt(right, i)));
  });
  return b.both(same, b.reduce(nd::Reduction::Min, each->columns[0]));
}

Value areEqual(Rewriter &r, Ref a, Ref c) {
  PlainBuilder &b = r.b;
  if (c->sort == Sort::Union)
    std::swap(a, c);
  if (a->sort == Sort::Union)
    return r.number(r.split(a, a->items, [&](Ref one) { return r.ssa(areEqual(r, one, c)); }),
                    b.getI1Type());
  if (a->sort == Sort::Ssa && c->sort == Sort::Ssa) {
    if (a->tag == c->tag && a->tag.kind != QUENCH_FLOAT)
      return b.compare(Predicate::eq, a->value, c->value);
    auto real = [&](Value number) {
      return b.load(b.sized<nd::FillOp>(b.getF64Type(), {}, number), {});
    };
    return b.create<arith::CmpFOp>(arith::CmpFPredicate::OEQ, real(a->value), real(c->value));
  }
  if (a->tag != c->tag || (a->sort == Sort::Constant && c->sort == Sort::Constant))
    return b.truth(a->tag == c->tag && a->text == c->text);
  if (a->tag.kind == QUENCH_STRING)
    refuseStrings(r);
  else if (a->sort == Sort::Tensor)
    r.refuse("tensors within containers cannot be compared as plain tensors");
  Ref left = r.contentsOf(a), right = r.contentsOf(c);
  if (left->tag != a->tag || right->tag != c->tag) // Pairs are in an order, and entries are not.
    r.refuse("these dictionaries cannot be compared as plain tensors");
  return haveEqualItems(r, left, right);
}

Ref findItem(Rewriter &r, Ref list, Operands args) {
  PlainBuilder &b = r.b;
  Value found = b.integer(-1);
  for (int64_t i : llvm::reverse(llvm::seq(std::ssize(list->items))))
    found = b.select(areEqual(r, list->items[i], args[1]), b.integer(i), found);
  if (list->sort == Sort::Items || list->element.sort == Sort::Undefined)
    return r.ssa(found);
  Value length = r.lengthOf(list), flags;
  if (list->element.sort == Sort::Ssa && list->element.tag == args[1]->tag)
    flags =
        b.map(nd::Function::Eq, {list->columns[0], b.fill(args[1]->value, length)}, b.getI1Type());
  else
    flags = r.collected({.sort = Sort::Ssa, .tag = {QUENCH_BOOL}, .type = b.getI1Type()}, length,
                        [&](Value i) { return r.ssa(areEqual(r, r.elementAt(list, i), args[1])); })
                ->columns[0];
  Value first =
      b.reduce(nd::Reduction::Min,
               b.map(nd::Function::Select, {flags, b.iota(length), b.fill(length, length)}));
  return r.ssa(b.select(b.compare(Predicate::slt, first, length), first, found));
}

Ref identical(Rewriter &r, Operands args) {
  Ref a = args[0], c = args[1];
  if (c->sort == Sort::Union)
    std::swap(a, c);
  if (a->sort == Sort::Union)
    return r.split(a, a->items, [&](Ref one) { return identical(r, {one, c}); });
  if (a->tag != c->tag || !a->cell || !c->cell)
    return r.ssa(a->tag == c->tag ? areEqual(r, a, c) : r.b.truth(false));
  if (a->sort == Sort::Handle && c->sort == Sort::Handle)
    return r.ssa(r.b.compare(Predicate::eq, a->value, c->value));
  auto isShared = [&](Cell *origin) { return r.heap[c->cell].origins.contains(origin); };
  if (a->cell != c->cell && !a->identity && llvm::none_of(r.heap[a->cell].origins, isShared))
    return r.ssa(r.b.truth(false));
  if (a->sort == Sort::Tensor)
    return r.ssa(areEqual(r, r.identityOf(a), r.identityOf(c)));
  if (a->cell != c->cell)
    r.noteConflict(r.heap[a->cell].origins);
  return r.ssa(r.b.truth(true));
}

} // namespace quench::plain
