// The core operators of lists and tuples, on virtual ones and on those of run time.
#include "conversions/TsToNd/Builtins/Builtins.h"
#include "conversions/TsToNd/Values/Data.h"

#include <fmt/format.h>

using namespace mlir;

namespace quench::evaluation {

constexpr Range kLonger{INT64_MAX, runtime::kMaxSize}, kShorter{0, 0};

Form anyElement(Evaluator &e, Site site) {
  Contents contents = e.decisions.read(site);
  for (auto &[name, form] : contents.named)
    contents.elements = e.decisions.join(contents.elements, form);
  return contents.elements;
}

Fact atRunTime(Evaluator &e, Fact container) {
  if (!container->cell)
    return container;
  e.keyOrder.noteRead(container);
  // This copy is dropped after one use, so the original may go on changing.
  bool copied = container->cell->copied;
  Value value = e.valueOf(container);
  container->cell->copied = copied;
  shareData(value);
  return e.make({.kind = container->kind, .value = value, .site = container->site});
}

Fact lengthOf(Evaluator &e, Fact sequence) {
  if (sequence->is(Kind::Tuple))
    return e.integer(sequence->detail);
  if (sequence->cell)
    return e.integer(std::ssize(sequence->cell->items));
  Form length{.kind = Kind::Int, .range = e.decisions.read(sequence->site).length};
  return e.service("length", sequence, length, /*pure=*/true);
}

/// The place that a constant index names, or nothing if it is out of range.
static std::optional<size_t> placeOf(int64_t index, size_t length) {
  size_t place = index < 0 ? index + length : index;
  return place < length ? std::optional(place) : std::nullopt;
}

static Fact outOfRange(Evaluator &e) {
  return e.raise("IndexError", e.text("list index out of range"));
}

static Fact getItem(Evaluator &e, Facts args) {
  if (std::optional<int64_t> index = e.constantOf(args[1]); index && args[0]->cell) {
    std::optional<size_t> place = placeOf(*index, args[0]->cell->items.size());
    return place ? args[0]->cell->items[*place] : outOfRange(e);
  }
  Fact list = atRunTime(e, args[0]);
  return e.service("get_item", {list, args[1]}, anyElement(e, list->site));
}

Fact unpack(Evaluator &e, Fact sequence, int64_t count) {
  if (sequence->is(Kind::Tuple))
    return sequence;
  Fact fits = e.compare({Comparison::Equal, lengthOf(e, sequence)->integer, count});
  if (!e.require(fits, "", fmt::format("expected {} elements in a list to unpack", count)))
    return e.never();
  SmallVector<Fact> items;
  for (int64_t index = 0; index < count; ++index)
    if (items.emplace_back(getItem(e, {sequence, e.integer(index)}))->is(Kind::Never))
      return items.back();
  return e.tuple(items);
}

static Fact tupleIndex(Evaluator &e, Facts args) {
  Facts items = args[0]->items;
  if (std::optional<int64_t> index = e.constantOf(args[1])) {
    std::optional<size_t> place = placeOf(*index, items.size());
    return place ? items[*place] : outOfRange(e);
  }
  return getItem(e, {e.list(items), args[1]});
}

/// The items of a list that can be changed here at a known index, or else null.
static std::vector<Fact> *changeable(Evaluator &e, Fact list, Fact index, Fact stored) {
  if (index && !e.constantOf(index)) {
    e.decisions.makeDynamic(list->site);
    return nullptr;
  }
  return e.canChange(list, stored) ? &list->cell->items : nullptr;
}

/// Calls a service that puts its last argument into the list.
static Fact store(Evaluator &e, StringRef service, Facts args, Range length) {
  if (!args[0]->cell) {
    e.decisions.widen(args[0]->site, {.elements = e.formOf(args.back()), .length = length});
    e.service(service, args);
  }
  return args[0];
}

static Fact append(Evaluator &e, Facts args) {
  std::vector<Fact> *items = changeable(e, args[0], nullptr, args[1]);
  if (!items)
    return store(e, "append", args, kLonger);
  items->push_back(args[1]);
  return args[0];
}

static Fact appendItems(Evaluator &e, Facts args) {
  e.decisions.makeDynamic(args[0]->site);
  if (args[0]->cell)
    return e.none();
  Fact source = atRunTime(e, args[1]);
  e.decisions.widen(args[0]->site, {.elements = anyElement(e, source->site), .length = kLonger});
  return e.service("append_items", {args[0], source, args[2], args[3], args[4]});
}

static Fact findItem(Evaluator &e, Facts args) {
  return e.service("find_item", {atRunTime(e, args[0]), args[1]},
                   {.kind = Kind::Int, .range = {-1, runtime::kMaxSize}}, /*pure=*/true);
}

static Fact insert(Evaluator &e, Facts args) {
  std::vector<Fact> *items = changeable(e, args[0], args[1], args[2]);
  if (!items)
    return store(e, "insert", args, kLonger);
  int64_t index = e.constantOf(args[1]).value(), length = std::ssize(*items);
  items->insert(items->begin() + std::clamp<int64_t>(index < 0 ? index + length : index, 0, length),
                args[2]);
  return args[0];
}

static Fact setItem(Evaluator &e, Facts args) {
  std::vector<Fact> *items = changeable(e, args[0], args[1], args[2]);
  if (!items)
    return store(e, "set_item", args, Contents().length);
  std::optional<size_t> place = placeOf(e.constantOf(args[1]).value(), items->size());
  if (!place)
    return outOfRange(e);
  (*items)[*place] = args[2];
  return args[0];
}

static Fact pop(Evaluator &e, Facts args) {
  std::vector<Fact> *items = changeable(e, args[0], args[1], nullptr);
  if (!items) {
    Fact list = atRunTime(e, args[0]);
    e.decisions.widen(list->site, {.length = kShorter});
    return e.service("pop", {list, args[1]}, anyElement(e, list->site));
  }
  std::optional<size_t> place = placeOf(e.constantOf(args[1]).value(), items->size());
  if (!place)
    return e.raise("IndexError",
                   e.text(items->empty() ? "pop from empty list" : "pop index out of range"));
  Fact popped = (*items)[*place];
  items->erase(items->begin() + static_cast<ptrdiff_t>(*place));
  return popped;
}

ArrayRef<Builtin> sequenceBuiltins() {
  constexpr Receiver L = Receiver::List;
  static const Builtin builtins[] = {
      {"prim::TupleIndex", Receiver::Anything, tupleIndex},
      {"prim::ModuleContainerIndex", Receiver::Anything,
       [](Evaluator &e, Facts args) { return e.submodule(args[0], args[1]); }},
      {"aten::len", L, [](Evaluator &e, Facts args) { return lengthOf(e, args[0]); }},
      {"aten::__getitem__", L, getItem},
      {"aten::_set_item", L, setItem, 2},
      {"aten::append", L, append, 1},
      {"aten::insert", L, insert, 2},
      {"aten::pop", L, pop},
      {"nd::append_items", L, appendItems},
      {"nd::find_item", L, findItem},
      {"nd::tensor_of_constants", L,
       [](Evaluator &e, Facts args) {
         Fact tensor = tensorOfConstants(e, args[0]);
         return tensor ? tensor : e.none();
       }},
  };
  return builtins;
}

} // namespace quench::evaluation
