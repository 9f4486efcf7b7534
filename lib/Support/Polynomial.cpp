#include "lib/Support/Polynomial.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace quench {

Polynomial::Polynomial(int64_t constant) { add({{}, constant}); }

Polynomial Polynomial::symbol(Symbol symbol) {
  Polynomial result;
  result.add({{symbol}, 1});
  return result;
}

void Polynomial::add(Term term) {
  auto *place = llvm::partition_point(sorted, [&](Term &t) { return t.factors < term.factors; });
  if (place == sorted.end() || place->factors != term.factors)
    place = sorted.insert(place, {std::move(term.factors), 0});
  llvm::AddOverflow(place->coefficient, term.coefficient, place->coefficient);
  if (place->coefficient == 0)
    sorted.erase(place);
}

std::optional<int64_t> Polynomial::constant() const {
  if (sorted.empty() || sorted.back().factors.empty())
    return constantTerm();
  return std::nullopt;
}

int64_t Polynomial::constantTerm() const {
  return !sorted.empty() && sorted[0].factors.empty() ? sorted[0].coefficient : 0;
}

size_t Polynomial::degree() const {
  size_t degree = 0;
  for (const Term &term : sorted)
    degree = std::max(degree, term.factors.size());
  return degree;
}

Polynomial operator+(const Polynomial &a, const Polynomial &b) {
  Polynomial sum = a;
  for (const Polynomial::Term &term : b.sorted)
    sum.add(term);
  return sum;
}

Polynomial operator*(const Polynomial &a, const Polynomial &b) {
  Polynomial result;
  for (const Polynomial::Term &x : a.sorted)
    for (const Polynomial::Term &y : b.sorted) {
      Polynomial::Term term;
      std::ranges::merge(x.factors, y.factors, std::back_inserter(term.factors));
      llvm::MulOverflow(x.coefficient, y.coefficient, term.coefficient);
      result.add(std::move(term));
    }
  return result;
}

std::optional<Polynomial> Polynomial::dividedBy(const Polynomial &divisor) const {
  if (divisor.sorted.size() != 1 || divisor.sorted[0].coefficient < 0)
    return std::nullopt;
  const Term &by = divisor.sorted[0];
  Polynomial quotient;
  for (const Term &term : sorted) {
    if (term.coefficient % by.coefficient != 0 || !std::ranges::includes(term.factors, by.factors))
      return std::nullopt;
    Term rest{{}, term.coefficient / by.coefficient};
    std::ranges::set_difference(term.factors, by.factors, std::back_inserter(rest.factors));
    quotient.add(std::move(rest));
  }
  return quotient;
}

std::pair<Polynomial, Polynomial> Polynomial::split(Symbol symbol) const {
  Polynomial factor, rest;
  for (Term term : sorted) {
    auto *found = llvm::find(term.factors, symbol);
    bool has = found != term.factors.end();
    if (has)
      term.factors.erase(found);
    (has ? factor : rest).add(std::move(term));
  }
  return {factor, rest};
}

Polynomial Polynomial::substitute(function_ref<Polynomial(Symbol)> replacement) const {
  Polynomial sum;
  for (const Term &term : sorted) {
    Polynomial part = term.coefficient;
    for (Symbol factor : term.factors)
      part = part * replacement(factor);
    sum = sum + part;
  }
  return sum;
}

Polynomial product(ArrayRef<Polynomial> factors) {
  Polynomial result = 1;
  for (const Polynomial &factor : factors)
    result = result * factor;
  return result;
}

Polynomial::Symbol Symbols::add(Value value) {
  values.push_back(value);
  return numbers[value] = values.size() - 1;
}

Polynomial Symbols::of(Value value, int depth) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return *constant;
  if (Operation *op = value.getDefiningOp();
      depth > 0 && isa_and_present<arith::AddIOp, arith::MulIOp>(op)) {
    Polynomial a = of(op->getOperand(0), depth - 1), b = of(op->getOperand(1), depth - 1);
    return isa<arith::AddIOp>(op) ? a + b : a * b;
  }
  auto known = numbers.find(value);
  return Polynomial::symbol(known != numbers.end() ? known->second : add(value));
}

Polynomial Symbols::within(Region &region, Value value) {
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<arith::AddIOp, arith::MulIOp>(op) ||
      !region.isAncestor(op->getParentRegion()))
    return of(value, 0);
  Polynomial a = within(region, op->getOperand(0)), b = within(region, op->getOperand(1));
  return isa<arith::AddIOp>(op) ? a + b : a * b;
}

Value Symbols::emit(ImplicitLocOpBuilder &builder, const Polynomial &polynomial) const {
  auto constant = [&](int64_t n) -> Value { return builder.create<arith::ConstantIntOp>(n, 64); };
  Value sum;
  for (const Polynomial::Term &term : llvm::reverse(polynomial.terms())) {
    Value part;
    auto multiply = [&](Value by) { part = part ? builder.create<arith::MulIOp>(part, by) : by; };
    for (Polynomial::Symbol factor : term.factors)
      multiply(values[factor]);
    if (!part || term.coefficient != 1)
      multiply(constant(term.coefficient));
    sum = sum ? builder.create<arith::AddIOp>(sum, part) : part;
  }
  return sum ? sum : constant(0);
}

SmallVector<Value> Symbols::emit(ImplicitLocOpBuilder &builder,
                                 ArrayRef<Polynomial> polynomials) const {
  return llvm::map_to_vector(polynomials, [&](const Polynomial &p) { return emit(builder, p); });
}

} // namespace quench
