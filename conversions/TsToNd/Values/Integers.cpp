#include "conversions/TsToNd/Values/Integers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numeric>

using namespace mlir;

namespace quench::evaluation {
namespace {

using Wide = __int128;
constexpr Wide kHuge = Wide{1} << 120;

/// A range in which sums and products of 64-bit numbers fit. A bound at kHuge stands for infinity.
struct WideRange {
  Wide low, high;
};

Wide times(Wide a, Wide b) {
  Wide result = 0;
  if (__builtin_mul_overflow(a, b, &result))
    return (a < 0) == (b < 0) ? kHuge : -kHuge;
  return std::clamp(result, -kHuge, kHuge);
}

WideRange operator*(WideRange a, WideRange b) {
  auto [low, high] = std::minmax(
      {times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

WideRange operator+(WideRange a, WideRange b) {
  return {std::min(a.low, b.low) <= -kHuge ? -kHuge : std::min(a.low + b.low, kHuge),
          std::max(a.high, b.high) >= kHuge ? kHuge : std::max(a.high + b.high, -kHuge)};
}

Wide floorDivide(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

int64_t narrow(Wide value) {
  return static_cast<int64_t>(std::clamp<Wide>(value, INT64_MIN, INT64_MAX));
}

bool isModerate(const Polynomial &polynomial) {
  constexpr int64_t kLimit = int64_t{1} << 61;
  return llvm::all_of(polynomial.terms(), [](const Polynomial::Term &term) {
    return term.coefficient > -kLimit && term.coefficient < kLimit;
  });
}

/// A polynomial as scale * key + offset, so that 2 * n - 1 and -n share what is known of n.
struct Scaled {
  explicit Scaled(const Polynomial &polynomial) : offset(polynomial.constantTerm()) {
    Polynomial rest = polynomial - offset;
    for (const Polynomial::Term &term : rest.terms())
      scale = std::gcd(scale, term.coefficient);
    key = rest.dividedBy(scale).value();
    if (key.terms().back().coefficient < 0) {
      key = key * -1;
      scale = -scale;
    }
  }

  int64_t offset, scale = 0;
  Polynomial key;
};

bool isScalable(const Polynomial &polynomial) {
  return !polynomial.constant() && isModerate(polynomial - polynomial.constantTerm());
}

} // namespace

std::optional<Polynomial::Symbol> symbolOf(const Polynomial &polynomial) {
  ArrayRef<Polynomial::Term> terms = polynomial.terms();
  if (terms.size() != 1 || terms[0].coefficient != 1 || terms[0].factors.size() != 1)
    return std::nullopt;
  return terms[0].factors[0];
}

Relation Relation::negated() const {
  switch (comparison) {
  case Comparison::Equal:
    return {Comparison::Unequal, left, right};
  case Comparison::Unequal:
    return {Comparison::Equal, left, right};
  case Comparison::Less:
    return {Comparison::LessOrEqual, right, left};
  case Comparison::LessOrEqual:
    return {Comparison::Less, right, left};
  }
}

Polynomial Integers::opaque(Value value, Range range) {
  if (range.low == range.high)
    return range.low;
  declared.push_back(range.low < range.high ? range : Range{});
  return Polynomial::symbol(symbols.add(value));
}

Value Integers::emit(const Polynomial &polynomial) {
  return symbols.emit(builder, simplify(polynomial));
}

Polynomial Integers::simplify(const Polynomial &polynomial) const {
  if (polynomial.constant())
    return polynomial;
  auto replacement = [&](Polynomial::Symbol symbol) -> Polynomial {
    for (const Scope &scope : scopes)
      if (auto found = scope.equalities.find(symbol); found != scope.equalities.end())
        return simplify(found->second);
    Polynomial itself = Polynomial::symbol(symbol);
    Range bounds = learnedBounds(itself, declared[symbol]);
    return bounds.low == bounds.high ? bounds.low : itself;
  };
  std::optional<Polynomial::Symbol> only = symbolOf(polynomial);
  return only ? replacement(*only) : polynomial.substitute(replacement);
}

Range Integers::learnedBounds(const Polynomial &key, Range range) const {
  for (const Scope &scope : scopes)
    if (auto found = scope.bounds.find(key); found != scope.bounds.end())
      range = {std::max(range.low, found->second.low), std::min(range.high, found->second.high)};
  return range;
}

std::optional<Range> Integers::exactRange(const Polynomial &polynomial) const {
  if (std::optional<int64_t> constant = polynomial.constant())
    return Range{*constant, *constant};
  if (std::optional<Polynomial::Symbol> symbol = symbolOf(polynomial))
    if (Range range = learnedBounds(polynomial, declared[*symbol]); range.low <= range.high)
      return range;
  WideRange sum{0, 0};
  for (const Polynomial::Term &term : polynomial.terms()) {
    WideRange part{term.coefficient, term.coefficient};
    for (Polynomial::Symbol factor : term.factors) {
      Range bounds = learnedBounds(Polynomial::symbol(factor), declared[factor]);
      part = part * WideRange{bounds.low, bounds.high};
    }
    sum = sum + part;
  }
  if (isScalable(polynomial)) {
    Scaled scaled(polynomial);
    Range key = learnedBounds(scaled.key, {});
    WideRange learned = WideRange{key.low == INT64_MIN ? -kHuge : key.low,
                                  key.high == INT64_MAX ? kHuge : key.high} *
                            WideRange{scaled.scale, scaled.scale} +
                        WideRange{scaled.offset, scaled.offset};
    sum = {std::max(sum.low, learned.low), std::min(sum.high, learned.high)};
  }
  if (sum.low < INT64_MIN || sum.high > INT64_MAX)
    return std::nullopt;
  return Range{narrow(sum.low), narrow(sum.high)};
}

Range Integers::range(const Polynomial &polynomial) const {
  return exactRange(simplify(polynomial)).value_or(Range{});
}

std::optional<Polynomial> Integers::difference(const Polynomial &left,
                                               const Polynomial &right) const {
  if (!isModerate(left) || !isModerate(right) || !exactRange(left) || !exactRange(right))
    return std::nullopt;
  return right - left;
}

std::optional<bool> Integers::decide(const Relation &relation) const {
  Comparison comparison = relation.comparison;
  if (comparison == Comparison::Unequal || comparison == Comparison::LessOrEqual) {
    std::optional<bool> opposite = decide(relation.negated());
    return opposite ? std::optional(!*opposite) : std::nullopt;
  }
  bool equality = comparison == Comparison::Equal;
  Polynomial left = simplify(relation.left), right = simplify(relation.right);
  if (left.constant() && right.constant())
    return equality ? left == right : left.constantTerm() < right.constantTerm();
  if (left == right)
    return equality;
  if (equality && llvm::any_of(scopes, [&](const Scope &scope) {
        return scope.nonzero.contains(right - left) || scope.nonzero.contains(left - right);
      }))
    return false;

  auto compare = [&](Range a, Range b) -> std::optional<bool> {
    if (a.high < b.low)
      return !equality;
    if (equality ? a.low > b.high : a.low >= b.high)
      return false;
    if (equality && a == b && a.low == a.high)
      return true;
    return std::nullopt;
  };
  if (std::optional<bool> answer = compare(range(left), range(right)))
    return answer;
  std::optional<Polynomial> gap = difference(left, right);
  return gap ? compare({0, 0}, range(*gap)) : std::nullopt;
}

void Integers::assume(const Polynomial &given, Range range) {
  Polynomial polynomial = simplify(given);
  if (!isScalable(polynomial))
    return;
  Scaled scaled(polynomial);
  Wide low = range.low == INT64_MIN ? -kHuge : Wide{range.low} - scaled.offset;
  Wide high = range.high == INT64_MAX ? kHuge : Wide{range.high} - scaled.offset;
  if (scaled.scale < 0)
    std::swap(low, high);
  Range key{narrow(-floorDivide(-low, scaled.scale)), narrow(floorDivide(high, scaled.scale))};
  scopes.back().bounds[scaled.key] = learnedBounds(scaled.key, key);
}

void Integers::learn(const Relation &relation) {
  Polynomial left = simplify(relation.left), right = simplify(relation.right);
  if (relation.comparison == Comparison::Unequal)
    scopes.back().nonzero.insert(right - left);
  std::optional<Polynomial> gap = difference(left, right);
  if (!gap)
    return;
  Range a = range(left), b = range(right), known = range(*gap);
  switch (relation.comparison) {
  case Comparison::Unequal:
    if (known.low == 0 || known.high == 0)
      assume(*gap, known.low == 0 ? Range{1, INT64_MAX} : Range{INT64_MIN, -1});
    return;
  case Comparison::Less:
  case Comparison::LessOrEqual: {
    int64_t least = relation.comparison == Comparison::Less;
    assume(*gap, {least, INT64_MAX});
    assume(left, {INT64_MIN, narrow(Wide{b.high} - least)});
    assume(right, {narrow(Wide{a.low} + least), INT64_MAX});
    return;
  }
  case Comparison::Equal:
    assume(left, b);
    assume(right, a);
    assume(*gap, {0, 0});
    // The latest symbol is rewritten in terms of earlier ones, so rewriting always ends.
    const Polynomial::Term *latest = nullptr;
    for (const Polynomial::Term &term : gap->terms())
      if (!term.factors.empty() && (!latest || term.factors.back() >= latest->factors.back()))
        latest = &term;
    if (!latest || latest->factors.size() != 1 || std::abs(latest->coefficient) != 1)
      return;
    Polynomial::Symbol symbol = latest->factors[0];
    Polynomial rest = Polynomial::symbol(symbol) - *gap * latest->coefficient;
    if (llvm::none_of(rest.terms(), [&](auto &t) { return llvm::is_contained(t.factors, symbol); }))
      scopes.back().equalities[symbol] = rest;
  }
}

void Integers::adopt(Scope scope) {
  Scope &current = scopes.back();
  current.equalities.merge(scope.equalities);
  current.nonzero.merge(scope.nonzero);
  current.results.merge(scope.results);
  for (auto &[key, bounds] : scope.bounds)
    current.bounds[key] = learnedBounds(key, bounds);
}

std::optional<Polynomial> Integers::fold(Operation operation, const Polynomial &a,
                                         const Polynomial &b) {
  if (operation == Minimum || operation == Maximum) {
    if (decide({Comparison::LessOrEqual, a, b}) == true)
      return operation == Minimum ? a : b;
    if (decide({Comparison::LessOrEqual, b, a}) == true)
      return operation == Minimum ? b : a;
    return std::nullopt;
  }
  std::optional<Polynomial> quotient;
  int64_t constant = a.constantTerm(), divisor = b.constant().value_or(0);
  auto whole = divisor ? static_cast<int64_t>(floorDivide(constant, divisor)) : 0;
  if (a.constant() && divisor)
    quotient = whole;
  else if (divisor == 1)
    quotient = a;
  else if (exactRange(a) && exactRange(b))
    if (auto part = (divisor ? a - constant : a).dividedBy(b))
      quotient = *part + whole;
  if (!quotient)
    return std::nullopt;
  return operation == FloorDivide ? *quotient : a - *quotient * b;
}

Polynomial Integers::divide(Operation operation, const Polynomial &a, const Polynomial &b) {
  using Predicate = arith::CmpIPredicate;
  Range x = range(a), y = range(b), result;
  if (y.low > 0 && operation == Remainder)
    result = {0, y.high - 1};
  else if (y.low > 0)
    result = {narrow(floorDivide(x.low, x.low < 0 ? y.low : y.high)),
              narrow(floorDivide(x.high, x.high < 0 ? y.high : y.low))};

  Value dividend = emit(a), divisor = emit(b), quotient;
  if (x.low >= 0 && y.low > 0) {
    quotient = builder.create<arith::DivUIOp>(dividend, divisor);
  } else {
    // The lowest integer divided by -1 would trap.
    Value negates = builder.create<arith::CmpIOp>(Predicate::eq, divisor, emit(-1));
    Value safe = builder.create<arith::SelectOp>(negates, emit(1), divisor);
    quotient = builder.create<arith::SelectOp>(negates, emit(a * -1),
                                               builder.create<arith::FloorDivSIOp>(dividend, safe));
  }
  if (operation == FloorDivide)
    return opaque(quotient, result);
  Value multiple = builder.create<arith::MulIOp>(quotient, divisor);
  return opaque(builder.create<arith::SubIOp>(dividend, multiple), result);
}

Polynomial Integers::apply(Operation operation, const Polynomial &left, const Polynomial &right) {
  Polynomial a = simplify(left), b = simplify(right);
  if (std::optional<Polynomial> folded = fold(operation, a, b))
    return *folded;
  for (const Scope &scope : scopes)
    if (auto found = scope.results.find({operation, a, b}); found != scope.results.end())
      return found->second;

  Polynomial result;
  Range x = range(a), y = range(b);
  if (operation == Minimum)
    result = opaque(builder.create<arith::MinSIOp>(emit(a), emit(b)),
                    {std::min(x.low, y.low), std::min(x.high, y.high)});
  else if (operation == Maximum)
    result = opaque(builder.create<arith::MaxSIOp>(emit(a), emit(b)),
                    {std::max(x.low, y.low), std::max(x.high, y.high)});
  else
    result = divide(operation, a, b);
  if (operation == Minimum || operation == Maximum)
    for (const Polynomial &operand : {a, b})
      learn(operation == Minimum ? Relation{Comparison::LessOrEqual, result, operand}
                                 : Relation{Comparison::LessOrEqual, operand, result});
  return scopes.back().results[{operation, a, b}] = result;
}

} // namespace quench::evaluation
