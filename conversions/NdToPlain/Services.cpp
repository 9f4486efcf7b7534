// The runtime's services on containers, over terms. All others are refused by what they are for.
#include "conversions/NdToPlain/Rewriter.h"

#include "dialects/rt/IR/Services.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace quench::plain {
namespace {

using Predicate = arith::CmpIPredicate;
using Arguments = ArrayRef<Ref>;

Value integerOf(Rewriter &r, Ref term) { return r.number(term, r.b.getI64Type()); }

Ref refuseStrings(Rewriter &r) {
  return r.refuse("the model works on strings at run time, which plain tensors cannot hold");
}

Ref itemsOf(Rewriter &r, Tag tag, Arguments items) {
  return r.make({.sort = Sort::Items, .tag = tag, .items = items});
}

Ref newTuple(Rewriter &r, Arguments args) {
  return itemsOf(r, {QUENCH_TUPLE, static_cast<int32_t>(args.size())}, args);
}

Ref newList(Rewriter &r, Arguments args) { return r.newContainer(r.allocation(), r.listOf(args)); }

Ref newObject(Rewriter &r, Arguments args) {
  auto type = static_cast<int32_t>(getConstantIntValue(args[0]->value).value_or(0));
  return r.newContainer(r.allocation(), itemsOf(r, {QUENCH_OBJECT, type}, args.drop_front()));
}

//===-- Lists ---------------------------------------------------------------------------------===//

Value checkedIndex(Rewriter &r, Ref list, Ref given, StringRef message) {
  PlainBuilder &b = r.b;
  Value index = integerOf(r, given), length = r.lengthOf(list), zero = b.integer(0);
  index = b.select(b.compare(Predicate::slt, index, zero), b.add(index, length), index);
  b.require(
      b.both(b.compare(Predicate::sge, index, zero), b.compare(Predicate::slt, index, length)),
      "IndexError: " + message);
  return index;
}

Ref getItem(Rewriter &r, Ref list, Arguments args) {
  return r.itemAt(list, checkedIndex(r, list, args[1], "list index out of range"));
}

Ref setItem(Rewriter &r, Ref list, Arguments args) {
  Value index = checkedIndex(r, list, args[1], "list index out of range");
  r.setContents(args[0], r.spliced(list, index, 1, {args[2]}));
  return r.undefined;
}

Ref extended(Rewriter &r, Ref list, Ref more) {
  if (list->sort == Sort::Items && more->sort == Sort::Items)
    return r.spliced(list, r.lengthOf(list), 0, more->items);
  return r.joined({list, more});
}

Ref append(Rewriter &r, Ref list, Arguments args) {
  r.setContents(args[0], extended(r, list, r.listOf({args[1]})));
  return r.undefined;
}

Ref appendItems(Rewriter &r, Ref list, Arguments args) {
  PlainBuilder &b = r.b;
  Ref source = r.contentsOf(args[1]), more;
  Value first = integerOf(r, args[2]), step = integerOf(r, args[3]), count = integerOf(r, args[4]);
  auto indexOf = [&](Value i) { return b.add(first, b.mul(i, step)); };
  if (!r.isLive)
    return r.undefined;
  if (source->sort == Sort::Items && getConstantIntValue(count)) {
    Refs items;
    for (int64_t i : llvm::seq(std::max<int64_t>(getConstantIntValue(count).value_or(0), 0)))
      items.push_back(r.itemAt(source, indexOf(b.integer(i))));
    more = r.listOf(items);
  } else if (Ref columns = r.asColumns(source); isOneInteger(step)) {
    more = r.part(columns, b.select(b.is(count, 0), count, first), count);
  } else {
    more = r.collected(columns->element, count,
                       [&](Value i) { return r.elementAt(columns, indexOf(i)); });
  }
  r.setContents(args[0], extended(r, list, more));
  return r.undefined;
}

Ref insert(Rewriter &r, Ref list, Arguments args) {
  PlainBuilder &b = r.b;
  Value index = integerOf(r, args[1]), length = r.lengthOf(list), zero = b.integer(0);
  index = b.select(b.compare(Predicate::slt, index, zero), b.add(index, length), index);
  index = b.createOrFold<arith::MinSIOp>(b.max(index, zero), length);
  r.setContents(args[0], r.spliced(list, index, 0, {args[2]}));
  return r.undefined;
}

Ref pop(Rewriter &r, Ref list, Arguments args) {
  Value index = checkedIndex(r, list, args[1], "pop index out of range");
  Ref item = r.itemAt(list, index);
  if (r.isLive)
    r.setContents(args[0], r.spliced(list, index, 1, {}));
  return item;
}

//===-- Comparisons ---------------------------------------------------------------------------===//

Value areEqual(Rewriter &r, Ref a, Ref c);

Value haveEqualItems(Rewriter &r, Ref a, Ref c) {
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
  return haveEqualItems(r, r.contentsOf(a), r.contentsOf(c));
}

Ref findItem(Rewriter &r, Ref list, Arguments args) {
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

Ref identical(Rewriter &r, Arguments args) {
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
  if (a->cell != c->cell && llvm::none_of(r.heap[a->cell].origins, isShared))
    return r.ssa(r.b.truth(false));
  if (a->sort == Sort::Tensor)
    return r.refuse("plain tensors have no identity for `is` to compare");
  if (a->cell != c->cell)
    r.noteConflict(r.heap[a->cell].origins);
  return r.ssa(r.b.truth(true));
}

//===-- Dictionaries --------------------------------------------------------------------------===//

/// Null after a refusal.
Attribute keyOf(Rewriter &r, Ref key) {
  if (key->text)
    return key->text;
  if (key->sort == Sort::Ssa)
    if (auto constant = key->value.getDefiningOp<arith::ConstantOp>())
      return constant.getValue();
  r.refuse("this key is not known at compile time, and a plain dictionary's keys are fixed");
  return nullptr;
}

Ref termOfKey(Rewriter &r, Attribute key) {
  if (auto text = dyn_cast<StringAttr>(key))
    return r.constant({QUENCH_STRING}, text);
  return r.ssa(r.b.create<arith::ConstantOp>(cast<TypedAttr>(key)));
}

void assign(Term &entries, Attribute key, Ref value) {
  size_t index = llvm::find(entries.keys, key) - entries.keys.begin();
  if (index == entries.keys.size())
    entries.keys.push_back(key);
  entries.items.resize(entries.keys.size());
  entries.items[index] = value;
}

Term copyOf(Ref entries) {
  return {.sort = Sort::Items, .tag = entries->tag, .items = entries->items, .keys = entries->keys};
}

Ref newDict(Rewriter &r, Arguments args) {
  Term entries{Sort::Items, {QUENCH_DICT}};
  for (; !args.empty(); args = args.drop_front(2))
    assign(entries, keyOf(r, args[0]), args[1]);
  return r.newContainer(r.allocation(), r.make(entries));
}

Ref newFromPieces(Rewriter &r, Arguments args) {
  Refs all;
  for (Ref piece : args.drop_front())
    llvm::append_range(all, r.contentsOf(piece)->items);
  return isConstantIntValue(args[0]->value, QUENCH_DICT) ? newDict(r, all) : newList(r, all);
}

/// The entry's index, or -1. A number may be looked up at run time.
Value indexOfKey(Rewriter &r, Ref entries, Ref key) {
  if (key->text) {
    const auto *found = llvm::find(entries->keys, key->text);
    return r.b.integer(found == entries->keys.end() ? -1 : found - entries->keys.begin());
  }
  Refs keys;
  for (Attribute own : entries->keys)
    keys.push_back(termOfKey(r, own));
  return findItem(r, r.listOf(keys), {nullptr, key})->value;
}

Ref dictGet(Rewriter &r, Ref entries, Arguments args) {
  Value index = indexOfKey(r, entries, args[1]);
  r.b.require(r.b.negated(r.b.is(index, -1)), "KeyError: the dictionary has no such key");
  return r.itemAt(entries, index);
}

Ref dictSet(Rewriter &r, Ref entries, Arguments args) {
  Term changed = copyOf(entries);
  assign(changed, keyOf(r, args[1]), args[2]);
  r.setContents(args[0], r.make(changed));
  return r.undefined;
}

Ref dictPop(Rewriter &r, Ref entries, Arguments args) {
  Ref value = dictGet(r, entries, args);
  Term changed{Sort::Items, entries->tag};
  Attribute gone = keyOf(r, args[1]);
  for (auto [key, item] : llvm::zip_equal(entries->keys, entries->items))
    if (key != gone)
      assign(changed, key, item);
  r.setContents(args[0], r.make(changed));
  return value;
}

Ref dictKey(Rewriter &r, Ref entries, Arguments args) {
  Refs keys;
  for (Attribute key : entries->keys)
    keys.push_back(termOfKey(r, key));
  return r.itemAt(r.listOf(keys), integerOf(r, args[1]));
}

//===-- The tables ----------------------------------------------------------------------------===//

using Maker = Ref (*)(Rewriter &, Arguments);
/// Also gets the contents of its first argument.
using Accessor = Ref (*)(Rewriter &, Ref, Arguments);

Ref someString(Rewriter &r, Arguments) { return r.make({Sort::Opaque, {QUENCH_STRING}}); }

const llvm::StringMap<Maker> kMakers = {
    {"new_list", newList},
    {"new_tuple", newTuple},
    {"new_complex", [](Rewriter &r, Arguments args) { return itemsOf(r, {QUENCH_COMPLEX}, args); }},
    {"new_object", newObject},
    {"new_dict", newDict},
    {"new_from_pieces", newFromPieces},
    // The keys of an argument come in the order of its type, which is that of the entries here.
    {"new_key_list", [](Rewriter &r, Arguments) { return r.undefined; }},
    {"new_dict_in_order",
     [](Rewriter &r, Arguments args) { return newDict(r, args.drop_front(2)); }},
    {"equal", [](Rewriter &r, Arguments args) { return r.ssa(areEqual(r, args[0], args[1])); }},
    {"identical", identical},
    {"storage", [](Rewriter &r, Arguments args) { return r.storageOf(args[0]); }},
    {"storage_offset",
     [](Rewriter &r, Arguments args) {
       r.storageOf(args[0]);
       return r.ssa(r.symbols.emit(r.b, args[0]->offset));
     }},
    {"format", someString},
    {"format_onto", someString},
};

const llvm::StringMap<Accessor> kAccessors = {
    {"length", [](Rewriter &r, Ref list, Arguments) { return r.ssa(r.lengthOf(list)); }},
    {"get_item", getItem},
    {"set_item", setItem},
    {"append", append},
    {"append_items", appendItems},
    {"insert", insert},
    {"pop", pop},
    {"find_item", findItem},
    {"dict_get", dictGet},
    {"dict_set", dictSet},
    {"dict_pop", dictPop},
    {"dict_key", dictKey},
    {"dict_contains",
     [](Rewriter &r, Ref entries, Arguments args) {
       return r.ssa(r.b.negated(r.b.is(indexOfKey(r, entries, args[1]), -1)));
     }},
    {"dict_replace",
     [](Rewriter &r, Ref, Arguments args) {
       r.setContents(args[0], r.contentsOf(args[1]));
       return r.undefined;
     }},
};

} // namespace

Ref Rewriter::callService(StringRef service, ArrayRef<Ref> arguments) {
  if (Maker maker = kMakers.lookup(service))
    return maker(*this, arguments);
  if (Accessor accessor = kAccessors.lookup(service)) {
    auto access = [&](Ref container) {
      Refs own(arguments.begin(), arguments.end());
      Ref contents = contentsOf(own[0] = container);
      return isLive ? accessor(*this, contents, own) : undefined;
    };
    if (arguments[0]->sort != Sort::Union)
      return access(arguments[0]);
    auto holders = llvm::filter_to_vector(
        arguments[0]->items, [](Ref member) { return member->tag.kind >= QUENCH_LIST; });
    return split(arguments[0], holders, access);
  }
  if (rt::writesText(service))
    return undefined;
  if (service == "random_key")
    return nextRandomKey();
  if (rt::advancesStream(service) || service.ends_with("_stream"))
    return refuse("the model seeds its random numbers, whose stream needs Quench's runtime");
  if (rt::seesStorage(service))
    return refuse("the model resizes or replaces a tensor's storage, which a plain tensor lacks");
  if (service.starts_with("record_") || service.ends_with("_record"))
    return refuse("whether this tensor requires a gradient is known only at run time");
  if (llvm::any_of(arguments, [](Ref given) { return given->tag.kind == QUENCH_STRING; }) ||
      service == "from_bytes")
    return refuseStrings(*this);
  return refuse("this needs the service '" + service + "' of Quench's runtime");
}

/// SplitMix64, over a counter that is a piece of the state.
Ref Rewriter::nextRandomKey() {
  auto word = [&](uint64_t bits) { return b.integer(static_cast<int64_t>(bits)); };
  auto mixed = [&](Value x, int64_t shift) {
    Value high = b.both(b.create<arith::ShRSIOp>(x, b.integer(shift)), word(~0ULL >> shift));
    return b.create<arith::XOrIOp>(x, high);
  };
  Value count = b.add(heap[randomCounter()].contents->value, b.integer(1));
  heap.setContents(randomCounter(), ssa(count));
  Value x = b.mul(count, word(0x9e3779b97f4a7c15));
  x = b.mul(mixed(x, 30), word(0xbf58476d1ce4e5b9));
  return ssa(mixed(b.mul(mixed(x, 27), word(0x94d049bb133111eb)), 31));
}

} // namespace quench::plain
