// A dictionary holds items under constant keys. If a number or a tensor among its keys is known
// only at run time, it holds a list of pairs instead, in which a tensor's identity stands for it.
#include "conversions/NdToPlain/Services.h"

using namespace mlir;

namespace quench::plain {

static bool arePairs(Ref entries) { return entries->tag.kind == QUENCH_LIST; }

/// Null if only the run knows it.
static Attribute constantOf(Ref key) {
  auto number = key->sort == Sort::Ssa ? key->value.getDefiningOp<arith::ConstantOp>() : nullptr;
  return number ? Attribute(number.getValue()) : Attribute(key->text);
}

static Ref storedKey(Rewriter &r, Ref key) {
  return key->sort == Sort::Tensor ? r.identityOf(key)
         : key->sort == Sort::Ssa  ? key
                                   : refuseStrings(r);
}

static Ref pairOf(Rewriter &r, Ref key, Ref value) {
  return r.make(
      {.sort = Sort::Items, .tag = {QUENCH_TUPLE, 2}, .items = {storedKey(r, key), value}});
}

/// Has the next rewriting give these dictionaries pairs.
static Ref requestPairs(Rewriter &r, const Origins &origins) {
  for (Cell *origin : origins)
    r.isStale |= r.allocations.paired.insert(origin->root()).second;
  return r.refuse("this key is not known at compile time, and this dictionary's keys are fixed");
}

static Ref keysOf(Rewriter &r, Ref entries) {
  if (entries->sort == Sort::Columns && entries->element.sort != Sort::Undefined)
    return r.make({.sort = Sort::Columns,
                   .tag = entries->tag,
                   .element = entries->element.parts[0],
                   .columns = {entries->columns[0]}});
  Refs keys;
  for (Ref pair : arePairs(entries) ? entries->items : Refs())
    keys.push_back(pair->items[0]);
  for (Attribute key : entries->keys)
    keys.push_back(isa<StringAttr>(key)
                       ? r.constant({QUENCH_STRING}, cast<StringAttr>(key))
                       : r.ssa(r.b.create<arith::ConstantOp>(cast<TypedAttr>(key))));
  return r.listOf(keys);
}

/// The entry's index, or -1.
static Value indexOf(Rewriter &r, Ref entries, Ref key) {
  if (key->text && !arePairs(entries)) {
    const auto *found = llvm::find(entries->keys, key->text);
    return r.b.integer(found == entries->keys.end() ? -1 : found - entries->keys.begin());
  }
  return findItem(r, keysOf(r, entries), {nullptr, storedKey(r, key)})->value;
}

/// With no value, removes the entry.
static Ref withEntry(Rewriter &r, Ref entries, Attribute key, Ref value) {
  Term changed{
      .sort = Sort::Items, .tag = entries->tag, .items = entries->items, .keys = entries->keys};
  ptrdiff_t index = llvm::find(changed.keys, key) - changed.keys.begin();
  if (index == std::ssize(changed.keys)) {
    changed.keys.push_back(key);
    changed.items.emplace_back();
  }
  changed.items[index] = value;
  if (!value) {
    changed.keys.erase(changed.keys.begin() + index);
    changed.items.erase(changed.items.begin() + index);
  }
  return r.make(changed);
}

static Ref withPair(Rewriter &r, Ref pairs, Ref key, Ref value) {
  Value index = indexOf(r, pairs, key);
  Ref pair = pairOf(r, key, value);
  return r.branch(
      r.b.is(index, -1), [&] { return Refs{r.spliced(pairs, r.lengthOf(pairs), 0, {pair})}; },
      [&] { return Refs{r.spliced(pairs, index, 1, {pair})}; })[0];
}

Ref newDict(Rewriter &r, Operands args) {
  Cell *origin = r.allocation();
  Term entries{Sort::Items, {r.allocations.paired.contains(origin) ? QUENCH_LIST : QUENCH_DICT}};
  Ref pairs = r.make(entries);
  DenseMap<Attribute, size_t> places;
  for (; !args.empty() && r.isLive; args = args.drop_front(2))
    if (Attribute key = constantOf(args[0]); arePairs(pairs)) {
      pairs = withPair(r, pairs, args[0], args[1]);
    } else if (!key) {
      return requestPairs(r, Origins(&origin, &origin + 1));
    } else if (auto [place, isNew] = places.try_emplace(key, places.size()); isNew) {
      entries.keys.push_back(key);
      entries.items.push_back(args[1]);
    } else {
      entries.items[place->second] = args[1];
    }
  return r.newContainer(origin, {QUENCH_DICT}, arePairs(pairs) ? pairs : r.make(entries));
}

Ref dictContains(Rewriter &r, Ref entries, Operands args) {
  return r.ssa(r.b.negated(r.b.is(indexOf(r, entries, args[1]), -1)));
}

Ref dictGet(Rewriter &r, Ref entries, Operands args) {
  Value index = indexOf(r, entries, args[1]);
  r.b.require(r.b.negated(r.b.is(index, -1)), "KeyError: the dictionary has no such key");
  Ref item = r.itemAt(entries, index);
  return arePairs(entries) && r.isLive ? item->items[1] : item;
}

Ref dictSet(Rewriter &r, Ref entries, Operands args) {
  Attribute key = constantOf(args[1]);
  if (!arePairs(entries) && !key)
    return requestPairs(r, r.heap[args[0]->cell].origins);
  r.setContents(args[0], arePairs(entries) ? withPair(r, entries, args[1], args[2])
                                           : withEntry(r, entries, key, args[2]));
  return r.undefined;
}

Ref dictPop(Rewriter &r, Ref entries, Operands args) {
  Attribute key = constantOf(args[1]);
  if (!arePairs(entries) && !key)
    return requestPairs(r, r.heap[args[0]->cell].origins);
  Ref value = dictGet(r, entries, args);
  if (r.isLive)
    r.setContents(args[0], arePairs(entries)
                               ? r.spliced(entries, indexOf(r, entries, args[1]), 1, {})
                               : withEntry(r, entries, key, nullptr));
  return value;
}

Ref dictKey(Rewriter &r, Ref entries, Operands args) {
  if (arePairs(entries) && r.allocations.comparesTensors)
    return r.refuse("this dictionary's keys may be tensors, which it does not keep");
  return r.itemAt(keysOf(r, entries), r.number(args[1], r.b.getI64Type()));
}

} // namespace quench::plain
