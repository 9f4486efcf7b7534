// The runtime's services on containers, over terms. All others are refused by what they are for.
#include "conversions/NdToPlain/Services.h"

#include "dialects/rt/IR/Services.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace quench::plain {
namespace {

using Predicate = arith::CmpIPredicate;

Value integerOf(Rewriter &r, Ref term) { return r.number(term, r.b.getI64Type()); }

Ref itemsOf(Rewriter &r, Tag tag, Operands items) {
  return r.make({.sort = Sort::Items, .tag = tag, .items = items});
}

Ref newTuple(Rewriter &r, Operands args) {
  return itemsOf(r, {QUENCH_TUPLE, static_cast<int32_t>(args.size())}, args);
}

Ref newList(Rewriter &r, Operands args) { return r.newContainer(r.allocation(), r.listOf(args)); }

Ref newObject(Rewriter &r, Operands args) {
  auto type = static_cast<int32_t>(getConstantIntValue(args[0]->value).value_or(0));
  return r.newContainer(r.allocation(), itemsOf(r, {QUENCH_OBJECT, type}, args.drop_front()));
}

Ref newFromPieces(Rewriter &r, Operands args) {
  Refs all;
  for (Ref piece : args.drop_front())
    llvm::append_range(all, r.contentsOf(piece)->items);
  return isConstantIntValue(args[0]->value, QUENCH_DICT) ? newDict(r, all) : newList(r, all);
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

Ref getItem(Rewriter &r, Ref list, Operands args) {
  return r.itemAt(list, checkedIndex(r, list, args[1], "list index out of range"));
}

Ref setItem(Rewriter &r, Ref list, Operands args) {
  Value index = checkedIndex(r, list, args[1], "list index out of range");
  r.setContents(args[0], r.spliced(list, index, 1, {args[2]}));
  return r.undefined;
}

Ref extended(Rewriter &r, Ref list, Ref more) {
  if (list->sort == Sort::Items && more->sort == Sort::Items)
    return r.spliced(list, r.lengthOf(list), 0, more->items);
  return r.joined({list, more});
}

Ref append(Rewriter &r, Ref list, Operands args) {
  r.setContents(args[0], extended(r, list, r.listOf({args[1]})));
  return r.undefined;
}

Ref appendItems(Rewriter &r, Ref list, Operands args) {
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

Ref insert(Rewriter &r, Ref list, Operands args) {
  PlainBuilder &b = r.b;
  Value index = integerOf(r, args[1]), length = r.lengthOf(list), zero = b.integer(0);
  index = b.select(b.compare(Predicate::slt, index, zero), b.add(index, length), index);
  index = b.createOrFold<arith::MinSIOp>(b.max(index, zero), length);
  r.setContents(args[0], r.spliced(list, index, 0, {args[2]}));
  return r.undefined;
}

Ref pop(Rewriter &r, Ref list, Operands args) {
  Value index = checkedIndex(r, list, args[1], "pop index out of range");
  Ref item = r.itemAt(list, index);
  if (r.isLive)
    r.setContents(args[0], r.spliced(list, index, 1, {}));
  return item;
}

//===-- The tables ----------------------------------------------------------------------------===//

using Maker = Ref (*)(Rewriter &, Operands);
/// Also gets the contents of its first argument.
using Accessor = Ref (*)(Rewriter &, Ref, Operands);

Ref someString(Rewriter &r, Operands) { return r.make({Sort::Opaque, {QUENCH_STRING}}); }

const llvm::StringMap<Maker> kMakers = {
    {"new_list", newList},
    {"new_tuple", newTuple},
    {"new_complex", [](Rewriter &r, Operands args) { return itemsOf(r, {QUENCH_COMPLEX}, args); }},
    {"new_object", newObject},
    {"new_dict", newDict},
    {"new_from_pieces", newFromPieces},
    // The keys of an argument come in the order of its type, which is that of the entries here.
    {"new_key_list", [](Rewriter &r, Operands) { return r.undefined; }},
    {"new_dict_in_order",
     [](Rewriter &r, Operands args) { return newDict(r, args.drop_front(2)); }},
    {"equal", [](Rewriter &r, Operands args) { return r.ssa(areEqual(r, args[0], args[1])); }},
    {"identical", identical},
    {"storage", [](Rewriter &r, Operands args) { return r.storageOf(args[0]); }},
    {"storage_offset",
     [](Rewriter &r, Operands args) {
       r.storageOf(args[0]);
       return r.ssa(r.symbols.emit(r.b, args[0]->offset));
     }},
    {"format", someString},
    {"format_onto", someString},
};

const llvm::StringMap<Accessor> kAccessors = {
    {"length", [](Rewriter &r, Ref list, Operands) { return r.ssa(r.lengthOf(list)); }},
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
    {"dict_contains", dictContains},
    {"dict_replace",
     [](Rewriter &r, Ref, Operands args) {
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
  if (rt::seesStorage(service)) {
    // The initializer prepares the state for it, and has no source line of its own.
    operation->getParentOfType<ModuleOp>().walk([&](rt::CallOp call) {
      if (rt::seesStorage(call.getService()) && !b.getLoc()->findInstanceOf<FileLineColLoc>())
        b.setLoc(call.getLoc());
    });
    return refuse("the model resizes or replaces a tensor's storage, which a plain tensor lacks");
  }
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
