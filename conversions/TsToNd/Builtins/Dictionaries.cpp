// The core operators of dictionaries. A virtual one has only constant keys.
#include "conversions/TsToNd/Builtins/Builtins.h"

using namespace mlir;

namespace quench::evaluation {

static bool isKnownKey(Evaluator &e, Fact dictionary, Fact key) {
  return dictionary->cell && e.isConstant(key);
}

static bool isName(Fact key) { return key->is(Kind::Str) && !key->value; }

/// The place of a constant key among a virtual dictionary's items, or their end.
static auto find(Evaluator &e, Fact dictionary, Fact key) {
  e.keyOrder.noteRead(dictionary, key);
  std::vector<Fact> &items = dictionary->cell->items;
  auto place = items.begin();
  while (place != items.end() && !equals(e, *place, key)->truth)
    place += 2;
  return place;
}

static Form formUnder(Evaluator &e, Fact dictionary, Fact key) {
  if (!isName(key))
    return anyElement(e, dictionary->site);
  Contents contents = e.decisions.read(dictionary->site);
  return e.decisions.join(contents.elements, contents.named[key->text]);
}

static bool canChangeAt(Evaluator &e, Fact dictionary, Fact key, Fact stored = nullptr) {
  if (!dictionary->cell && key->is(Kind::Str))
    e.decisions.changeEntry(isName(key) ? std::optional<StringRef>(key->text) : std::nullopt);
  if (!e.isConstant(key))
    e.decisions.makeDynamic(dictionary->site);
  return e.isConstant(key) &&
         e.keyOrder.changesEntry(dictionary, key, [&] { return e.canChange(dictionary, stored); });
}

static Fact setItem(Evaluator &e, Facts args) {
  Fact dictionary = args[0], key = args[1], value = args[2];
  if (canChangeAt(e, dictionary, key, value)) {
    if (key->is(Kind::Int))
      key = e.integer(e.constantOf(key).value());
    auto place = find(e, dictionary, key);
    if (place == dictionary->cell->items.end())
      dictionary->cell->items.insert(place, {e.keyOrder.inserted(e, dictionary, key), value});
    else
      place[1] = value;
  } else if (!dictionary->cell) {
    Contents contents{.keys = e.formOf(key)};
    (isName(key) ? contents.named[key->text] : contents.elements) = e.formOf(value);
    e.decisions.widen(dictionary->site, contents);
    e.service("dict_set", {dictionary, e.keyOrder.inserted(e, dictionary, key), value});
  }
  return e.none();
}

static bool hasDistinctKeys(Evaluator &e, Facts keysAndValues) {
  std::set<std::tuple<StringRef, int64_t, double>> seen;
  for (size_t index = 0; index < keysAndValues.size(); index += 2) {
    Fact key = keysAndValues[index];
    if (key->kind != keysAndValues[0]->kind || isCompound(key->kind) || !e.isConstant(key) ||
        key->site || std::isnan(key->real) ||
        !seen.emplace(key->text, e.constantOf(key).value_or(0), key->real).second)
      return false;
  }
  return true;
}

Fact buildDictionary(Evaluator &e, Facts keysAndValues) {
  constexpr size_t kMaxSearchedItems = 512; // Each new key is compared with all earlier ones.
  if (keysAndValues.size() > kMaxSearchedItems && hasDistinctKeys(e, keysAndValues))
    return e.container(Kind::Dict, e.here(), keysAndValues);
  Fact dictionary = e.container(Kind::Dict, e.here(), {});
  for (; !keysAndValues.empty(); keysAndValues = keysAndValues.drop_front(2))
    setItem(e, {dictionary, keysAndValues[0], keysAndValues[1]});
  return dictionary;
}

static Fact contains(Evaluator &e, Facts args) {
  if (isKnownKey(e, args[0], args[1]))
    return e.boolean(find(e, args[0], args[1]) != args[0]->cell->items.end());
  return e.service("dict_contains", {atRunTime(e, args[0]), args[1]}, {Kind::Bool}, /*pure=*/true);
}

static Fact read(Evaluator &e, StringRef service, Facts args) {
  Fact dictionary = atRunTime(e, args[0]);
  return e.service(service, {dictionary, args[1]}, formUnder(e, dictionary, args[1]));
}

static Fact getItem(Evaluator &e, Facts args) {
  if (isKnownKey(e, args[0], args[1]))
    if (auto place = find(e, args[0], args[1]); place != args[0]->cell->items.end())
      return place[1];
  if (Fact given =
          isName(args[1]) ? e.givenEntries.lookup({args[0]->value, args[1]->text}) : nullptr;
      given && e.decisions.keepsEntry(args[1]->text))
    return given;
  return read(e, "dict_get", args);
}

static Fact pop(Evaluator &e, Facts args) {
  if (args.size() != 2)
    return nullptr;
  if (canChangeAt(e, args[0], args[1]))
    if (auto place = find(e, args[0], args[1]); place != args[0]->cell->items.end()) {
      Fact popped = place[1];
      args[0]->cell->items.erase(place, place + 2);
      return popped;
    }
  return read(e, "dict_pop", args);
}

static Fact length(Evaluator &e, Facts args) {
  e.keyOrder.noteRead(args[0]);
  Fact items = args[0]->cell ? lengthOf(e, args[0])
                             : e.service("length", args[0],
                                         {.kind = Kind::Int, .range = {0, runtime::kMaxSize}},
                                         /*pure=*/true);
  return e.integer(e.integers.apply(Integers::FloorDivide, items->integer, 2));
}

static Fact keyAt(Evaluator &e, Facts args) {
  if (std::optional<int64_t> index = e.constantOf(args[1]); index && args[0]->cell)
    return e.keyOrder.keyAt(e, args[0], *index);
  Fact dictionary = atRunTime(e, args[0]);
  return e.service("dict_key", {dictionary, args[1]},
                   Form(e.decisions.read(dictionary->site).keys));
}

ArrayRef<Builtin> dictionaryBuiltins() {
  constexpr Receiver D = Receiver::Dict;
  static const Builtin builtins[] = {
      {"aten::len", D, length},
      {"aten::__contains__", D, contains},
      {"aten::__getitem__", D, getItem},
      {"aten::_set_item", D, setItem, 2},
      {"aten::pop", D, pop},
      {"nd::key_at", Receiver::Anything, keyAt},
  };
  return builtins;
}

} // namespace quench::evaluation
