// Integers as polynomials over run-time values, in a normal form that makes equality decidable.
#pragma once

#include "mlir/IR/ImplicitLocOpBuilder.h"

#include <optional>

namespace quench {

/// Arithmetic wraps at 64 bits, as the generated code's does, so equal polynomials are equal
/// values.
class Polynomial {
public:
  using Symbol = unsigned;
  struct Term {
    llvm::SmallVector<Symbol, 2> factors; ///< Sorted; empty for the constant term.
    int64_t coefficient;
    bool operator==(const Term &) const = default;
    bool operator<(const Term &other) const {
      return factors != other.factors ? factors < other.factors : coefficient < other.coefficient;
    }
  };

  Polynomial(int64_t constant = 0); // NOLINT(google-explicit-constructor)
  static Polynomial symbol(Symbol symbol);

  llvm::ArrayRef<Term> terms() const { return sorted; }
  std::optional<int64_t> constant() const;
  int64_t constantTerm() const;
  size_t degree() const;

  /// The quotient, if `divisor` is a single term that divides every term of this.
  std::optional<Polynomial> dividedBy(const Polynomial &divisor) const;
  /// The factor of the symbol, and the terms without it.
  std::pair<Polynomial, Polynomial> split(Symbol symbol) const;
  Polynomial substitute(llvm::function_ref<Polynomial(Symbol)> replacement) const;

  friend Polynomial operator+(const Polynomial &a, const Polynomial &b);
  friend Polynomial operator*(const Polynomial &a, const Polynomial &b);
  friend Polynomial operator-(const Polynomial &a, const Polynomial &b) { return a + b * -1; }
  friend bool operator==(const Polynomial &a, const Polynomial &b) { return a.sorted == b.sorted; }
  friend bool operator<(const Polynomial &a, const Polynomial &b) { return a.sorted < b.sorted; }

private:
  void add(Term term);

  llvm::SmallVector<Term, 1> sorted;
};

using Polynomials = llvm::SmallVector<Polynomial, 4>;

Polynomial product(llvm::ArrayRef<Polynomial> factors);

/// Numbers the i64 values that polynomials are made of, in the order of their first mention.
class Symbols {
public:
  /// A new symbol, even if an operation that has since been erased had the same address.
  Polynomial::Symbol add(mlir::Value value);
  /// Looks through constants, and sums and products to this depth. Any other value is the same
  /// symbol every time.
  Polynomial of(mlir::Value value, int depth = 4);
  /// The same for the sums and products inside the region, to any depth.
  Polynomial within(mlir::Region &region, mlir::Value value);
  mlir::Value valueOf(Polynomial::Symbol symbol) const { return values[symbol]; }

  mlir::Value emit(mlir::ImplicitLocOpBuilder &builder, const Polynomial &polynomial) const;
  llvm::SmallVector<mlir::Value> emit(mlir::ImplicitLocOpBuilder &builder,
                                      llvm::ArrayRef<Polynomial> polynomials) const;

private:
  std::vector<mlir::Value> values;
  llvm::DenseMap<mlir::Value, Polynomial::Symbol> numbers;
};

} // namespace quench
