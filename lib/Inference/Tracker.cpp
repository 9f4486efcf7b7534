#include "lib/Inference/Tracker.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace quench::evaluation;

namespace quench::inference {

/// Tensors are followed this far into tuples and lists. Losing one costs only the order of tries.
constexpr int kMaxDepth = 2;
constexpr size_t kMaxItems = 64, kMaxComparisons = 8, kMaxFailures = 4;

Tracker::Tracker(Evaluator &evaluator, Draft types, Conditions conditions, int64_t &budget)
    : e(evaluator), draft(std::move(types)), conditions(conditions), budget(budget) {
  for (auto &[path, type] : draft.parts(InputType::Tensor))
    paths.push_back(path);
  uses.resize(paths.size());
}

void Tracker::called(Facts arguments) {
  arguments = arguments.drop_front(e.model.root() ? 1 : 0);
  for (auto [type, name, fact] : llvm::zip(draft.types, draft.names, arguments))
    bind(type, name, fact);
}

void Tracker::bind(const InputType &type, const std::string &path, Fact fact) {
  auto indexOf = [&](const std::string &part) { return llvm::find(paths, part) - paths.begin(); };
  Sources within(paths.size());
  InputType copy = type;
  forEachPart(copy, path, [&](InputType &part, const std::string &partsPath) {
    if (part.kind == InputType::Tensor)
      within.set(indexOf(partsPath));
  });
  if (type.kind != InputType::Tuple && type.kind != InputType::Record)
    sources[fact] = within;
  if (fact->is(Kind::Dict))
    dictionaries[fact] = {path, type.keys};
  if (type.kind == InputType::Record)
    for (const std::string &key : type.keys)
      outcome.keys[path][key] = true;

  if (fact->is(Kind::Tensor) && type.kind == InputType::Tensor) {
    uses[indexOf(path)].sizes.assign(fact->sizes.begin(), fact->sizes.end());
    if (isFloat(type.dtype))
      floats[fact] = indexOf(path);
    if (conditions.sizesAreLarge)
      for (const Polynomial &size : fact->sizes)
        e.integers.assume(size, {2, runtime::kMaxSize});
  }
  for (auto [index, item] : llvm::enumerate(type.items))
    if (type.kind == InputType::Tuple)
      bind(item, pathOfItem(path, type, index), fact->items[index]);
    else if (type.kind == InputType::Record && fact->cell)
      bind(item, pathOfItem(path, type, index), fact->cell->items[2 * index + 1]);
    else if (Fact entry = type.kind == InputType::Record
                              ? e.givenEntries.lookup({fact->value, type.keys[index]})
                              : nullptr)
      bind(item, pathOfItem(path, type, index), entry);
}

/// Not those of a virtual dictionary, whose entries are used one by one.
static Facts itemsOf(Fact fact) {
  Facts items = fact->is(Kind::List) && fact->cell ? fact->cell->items : fact->items;
  return items.take_front(kMaxItems);
}

Tracker::Sources Tracker::sourcesOf(Facts facts, int depth) {
  Sources all(paths.size());
  for (Fact fact : facts) {
    if (auto found = sources.find(fact); found != sources.end())
      all |= found->second;
    if (depth < kMaxDepth && !itemsOf(fact).empty())
      all |= sourcesOf(itemsOf(fact), depth + 1);
  }
  return all;
}

void Tracker::spread(const Sources &from, Fact result, int depth) {
  if (result->value) // Constants are shared among all their uses.
    sources.try_emplace(result, from);
  if (depth < kMaxDepth)
    for (Fact item : itemsOf(result))
      spread(from, item, depth + 1);
}

static bool holdsFloats(Fact fact) {
  return fact->is(Kind::Float) || (fact->is(Kind::Tensor) && isFloat(fact->dtype()));
}

static bool isIndex(DType dtype) { return dtype == QUENCH_I64 || dtype == QUENCH_I32; }

void Tracker::noteUse(const Sources &used, Facts operands, Fact result) {
  for (unsigned index : used.set_bits()) {
    uses[index].last = outcome.operators + 1;
    uses[index].first = uses[index].first ? uses[index].first : uses[index].last;
  }
  for (Fact operand : operands)
    if (auto found = floats.find(operand); found != floats.end()) {
      size_t index = found->second;
      noteFloats(uses[index], operand, operands, result);
      if (holdsFloats(result) && result->value && used.count() == 1)
        floats.try_emplace(result, index);
    }
}

void Tracker::noteFloats(TensorUse &use, Fact own, Facts operands, Fact result) {
  bool givesTensor = result->is(Kind::Tensor);
  for (Fact other : operands) {
    if (other->is(Kind::Int))
      use.isCastToIntegers |= givesTensor && isIndex(result->dtype()) &&
                              result->sizes == own->sizes && other->integer == result->dtype();
    if (!other->is(Kind::Tensor) || other->sizes.empty() || sourcesOf(other) == sourcesOf(own))
      continue;
    bool compares = givesTensor && result->dtype() == QUENCH_B8;
    use.meetsFloats |= !compares && isFloat(other->dtype());
    use.isCount |= compares && isIndex(other->dtype());
  }
  use.isCount |= own->sizes.empty() && result->is(Kind::Int) && !result->integer.constant();
}

/// Models often copy their argument before they read it, so one with all its keys stands for it.
const std::string *Tracker::pathOfDictionary(Fact dictionary) {
  if (auto found = dictionaries.find(dictionary); found != dictionaries.end())
    return &found->second.path;
  for (auto &[argument, given] : dictionaries) {
    auto has = [&](StringRef key) {
      return llvm::any_of(dictionary->cell->items, [&](Fact item) { return item->text == key; });
    };
    if (dictionary->cell && !given.keys.empty() && llvm::all_of(given.keys, has))
      return &given.path;
  }
  return nullptr;
}

/// The operands are a dictionary and a constant string, and perhaps more.
void Tracker::noteKey(Facts operands, Fact result) {
  const std::string &key = operands[1]->text;
  const std::string *path = pathOfDictionary(operands[0]);
  if (!path || storedKeys.contains({*path, key}))
    return;
  if (operands.size() == 3 && result->is(Kind::None) && !operands[2]->is(Kind::None)) {
    storedKeys.emplace(*path, key);
    return;
  }
  // A read is no need where a test or a default comes first.
  bool mayLack = operands.size() > 2 || result->is(Kind::Bool) || result->is(Kind::None) ||
                 result->is(Kind::Union);
  outcome.keys[*path].try_emplace(key, !mayLack);
}

void Tracker::evaluated(Operation &op, Facts operands, Fact result, bool isInLibrary) {
  if (hasStopped)
    return;
  if (outcome.isCutShort = --budget < 0; outcome.isCutShort)
    return stop();
  if (isInLibrary)
    return;
  if (isa<ts::RaiseOp>(op))
    lastRaise = failure();
  if (!isa<ts::OperatorCallOp, ts::UnpackOp>(op))
    return;

  bool hasKey = operands.size() > 1 && operands[0]->is(Kind::Dict) && operands[1]->is(Kind::Str) &&
                !operands[1]->value;
  if (hasKey)
    noteKey(operands, result);
  Sources used = sourcesOf(operands);
  noteUse(used, operands, result);
  if (!result->is(Kind::Never)) {
    if (used.any())
      spread(used, result);
    if (++outcome.operators >= conditions.horizon)
      stop();
  } else if (outcome.failures.size() < kMaxFailures) {
    outcome.failures.push_back(failure());
    if (hasKey)
      outcome.failures.back().missingKey = operands[1]->text;
  }
}

void Tracker::compared(const Relation &relation) {
  lastComparisonIsDynamic = !relation.left.constant() || !relation.right.constant();
  if (!lastComparisonIsDynamic)
    return;
  comparisons.push_front(relation);
  if (comparisons.size() > kMaxComparisons)
    comparisons.pop_back();
}

Failure Tracker::failure() {
  Failure result{.isBySizes = lastComparisonIsDynamic};
  auto order = llvm::filter_to_vector(llvm::seq(uses.size()),
                                      [&](size_t index) { return uses[index].last > 0; });
  // Of those that meet, the newcomer has passed the fewest checks.
  llvm::stable_sort(order, [&](size_t a, size_t b) {
    return std::tie(uses[a].last, uses[a].first) > std::tie(uses[b].last, uses[b].first);
  });
  for (size_t index : order) {
    result.suspects.push_back(paths[index]);
    result.operands += uses[index].last == uses[order[0]].last;
  }

  llvm::SetVector<Polynomial::Symbol> symbols;
  for (const Relation &relation : comparisons)
    for (const Polynomial &side : {relation.left, relation.right})
      for (const Polynomial::Term &term : side.terms())
        symbols.insert_range(term.factors);
  for (Polynomial::Symbol symbol : symbols) {
    Polynomial compared = e.integers.simplify(Polynomial::symbol(symbol));
    std::vector<SizeOf> equal;
    for (auto [path, use] : llvm::zip(paths, uses))
      for (auto [dimension, size] : llvm::enumerate(use.sizes))
        if (symbolOf(size) == symbol ||
            (!compared.constant() && e.integers.simplify(size) == compared))
          equal.emplace_back(path, dimension);
    if (!equal.empty())
      result.comparedSizes.push_back(std::move(equal));
  }
  return result;
}

/// The sizes are read now, as the paths that end would teach what is not so.
void Tracker::stop() {
  hasStopped = true;
  for (TensorUse &use : uses) {
    for (Polynomial &size : use.sizes) {
      size = e.integers.simplify(size);
      use.minSizes.push_back(e.integers.range(size).low);
    }
    if (auto count = e.integers.range(product(use.sizes)); count.low == count.high)
      use.elements = count.low;
  }
  e.exceed("the search has seen enough", "");
}

Outcome Tracker::finish(Fact result, bool isRefused) {
  outcome.passes = !outcome.isCutShort && (hasStopped || !result->is(Kind::Never));
  outcome.isRefused = isRefused && !hasStopped;
  if (!hasStopped)
    stop();
  if (!outcome.passes && lastRaise)
    outcome.failures.push_back(*lastRaise);
  for (auto [path, use] : llvm::zip(paths, uses))
    outcome.uses[path] = std::move(use);
  return std::move(outcome);
}

} // namespace quench::inference
