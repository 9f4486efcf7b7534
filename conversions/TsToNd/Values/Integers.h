// Symbolic integers: their ranges, and what the tests on the current path have taught about them.
#pragma once

#include "lib/Support/Polynomial.h"

#include <map>
#include <set>

namespace quench::evaluation {

/// Inclusive; empty if low is above high.
struct Range {
  int64_t low = INT64_MIN, high = INT64_MAX;

  bool operator==(const Range &) const = default;
  Range hull(Range other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
};

/// Gives nothing unless the polynomial is just one symbol.
std::optional<Polynomial::Symbol> symbolOf(const Polynomial &polynomial);

enum class Comparison { Equal, Unequal, Less, LessOrEqual };

struct Relation {
  Comparison comparison;
  Polynomial left, right;

  Relation negated() const;
};

class Integers {
public:
  enum Operation { FloorDivide, Remainder, Minimum, Maximum };

  /// What holds in one region of the output, beyond what holds around it.
  class Scope {
    friend Integers;
    std::map<Polynomial::Symbol, Polynomial> equalities;
    std::map<Polynomial, Range> bounds;
    std::set<Polynomial> nonzero;
    std::map<std::tuple<Operation, Polynomial, Polynomial>, Polynomial> results;
  };

  explicit Integers(mlir::ImplicitLocOpBuilder &builder) : builder(builder), scopes(1) {}

  Polynomial opaque(mlir::Value value, Range range = {});
  /// Symbols are numbered in order, so this tells the ones made later from the earlier.
  Polynomial::Symbol symbolCount() const { return declared.size(); }

  /// An equal polynomial, over earlier symbols where possible.
  Polynomial simplify(const Polynomial &polynomial) const;
  Range range(const Polynomial &polynomial) const;
  std::optional<bool> decide(const Relation &relation) const;
  void learn(const Relation &relation);
  /// The caller vouches that computing the polynomial does not overflow.
  void assume(const Polynomial &polynomial, Range range);

  /// Python's operation. A divisor must not be zero.
  Polynomial apply(Operation operation, const Polynomial &left, const Polynomial &right);
  mlir::Value emit(const Polynomial &polynomial);

  void enter() { scopes.emplace_back(); }
  Scope leave() { return scopes.pop_back_val(); }
  /// Takes over what was learned in a region that has become part of the current one.
  void adopt(Scope scope);

private:
  /// The range without wrapping, if that fits in 64 bits.
  std::optional<Range> exactRange(const Polynomial &polynomial) const;
  /// right - left, if neither they nor it can overflow unnoticed.
  std::optional<Polynomial> difference(const Polynomial &left, const Polynomial &right) const;
  Range learnedBounds(const Polynomial &key, Range range) const;
  std::optional<Polynomial> fold(Operation operation, const Polynomial &a, const Polynomial &b);
  Polynomial divide(Operation operation, const Polynomial &a, const Polynomial &b);

  mlir::ImplicitLocOpBuilder &builder;
  Symbols symbols;
  std::vector<Range> declared;
  llvm::SmallVector<Scope, 0> scopes;
};

} // namespace quench::evaluation
