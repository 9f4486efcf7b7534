// Gives an operator as constants the arguments that it needs so, by a branch for each value.
//
// `x.sum(d)` with a run-time `d` first goes to the library as it is. The library asks for the
// dimension, and the next evaluation calls it once for each dimension that `x` has.
#include "conversions/TsToNd/Builtins/Builtins.h"

#include "llvm/Support/SaveAndRestore.h"

#include <fmt/format.h>

using namespace mlir;

namespace quench::evaluation {

constexpr int64_t kItself = -1, kLength = -2, kDType = -3;
constexpr int64_t kMaxListLength = 6, kMaxValues = 2 * (QUENCH_MAX_RANK + 1);

void Evaluator::requestConstant(Fact integer) {
  Range range = integers.range(integer->integer);
  if (range.low == range.high || __int128{range.high} - range.low >= kMaxValues)
    return;
  auto isIt = [&](Fact fact) { return fact->is(Kind::Int) && fact->integer == integer->integer; };
  for (auto [index, argument] : llvm::enumerate(userArguments)) {
    if (isIt(argument))
      return decisions.specialize(userSite, {index, kItself}, range);
    for (size_t item = 0; argument->cell && item < argument->cell->items.size(); ++item)
      if (isIt(argument->cell->items[item]))
        return decisions.specialize(userSite, {index, item}, range);
  }
}

void Evaluator::requestDType(Fact dtype) {
  for (auto [index, argument] : llvm::enumerate(userArguments))
    if (argument->is(Kind::Int) && argument->integer == dtype->integer)
      decisions.specialize(userSite, {index, kDType}, {0, QUENCH_BF16});
}

void Evaluator::requestLengths() {
  for (auto [index, argument] : llvm::enumerate(userArguments))
    if (argument->is(Kind::List) && !argument->cell &&
        anyElement(*this, argument->site).kind == Kind::Int)
      decisions.specialize(userSite, {index, kLength}, {0, kMaxListLength});
}

/// Gives `use` each value of the range, and then nothing for the values below and above it.
static Fact forEachValue(Evaluator &e, const Polynomial &number, Range range, int64_t next,
                         function_ref<Fact(std::optional<int64_t>)> use) {
  auto with = [&](int64_t copy, std::optional<int64_t> value) {
    llvm::SaveAndRestore inside(e.context, e.decisions.child(e.context, e.current(), copy));
    return use(value);
  };
  if (next <= range.high)
    return e.branch(
        e.compare({Comparison::Equal, number, next}), [&] { return with(next, next); },
        [&] { return forEachValue(e, number, range, next + 1, use); });
  auto above = [&] {
    e.integers.learn({Comparison::Less, range.high, number});
    return with(range.high + 1, std::nullopt);
  };
  return e.branch(
      e.compare({Comparison::Less, number, range.low}),
      [&] { return with(range.low - 1, std::nullopt); }, above);
}

Fact Evaluator::specialize(Facts arguments, ArrayRef<Specialization> wanted,
                           function_ref<Fact(Facts)> use) {
  if (wanted.empty()) {
    llvm::SaveAndRestore given(userArguments, arguments);
    return use(arguments);
  }
  auto [place, range] = wanted.consume_front();
  auto [index, part] = place;
  SmallVector<Fact> chosen(arguments);
  Fact argument = arguments[index];
  if (part == kLength)
    return forEachValue(
        *this, lengthOf(*this, argument)->integer, range, range.low,
        [&](std::optional<int64_t> length) {
          if (!length)
            return raise("",
                         text(fmt::format("a list whose length only the run decides may give at "
                                          "most {} sizes or dimensions",
                                          kMaxListLength)));
          std::vector<Fact> items;
          for (int64_t item = 0; item < *length; ++item)
            items.push_back(service("get_item", {argument, integer(item)}, {Kind::Int}));
          chosen[index] = list(items);
          return specialize(chosen, wanted, use);
        });

  if (part == kDType)
    return forEachValue(*this, argument->integer, range, range.low,
                        [&](std::optional<int64_t> dtype) {
                          if (!dtype || !runtime::dtypeName(*dtype) || *dtype == QUENCH_C64 ||
                              *dtype == QUENCH_C128)
                            return raise("", text("this dtype is not supported"));
                          return specialize(arguments, wanted, use);
                        });
  if (part != kItself && (!argument->cell || part >= std::ssize(argument->cell->items)))
    return specialize(arguments, wanted, use);
  // Each branch learns the value, so the argument itself can stay as it is.
  Fact number = part == kItself ? argument : argument->cell->items[part];
  return forEachValue(*this, number->integer, range, range.low,
                      [&](std::optional<int64_t>) { return specialize(arguments, wanted, use); });
}

} // namespace quench::evaluation
