#include "conversions/KernelCode/Transcendentals.h"

#include "conversions/KernelCode/Numbers.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;

namespace quench::kernel {
namespace {

using std::numbers::pi;

/// The first part of each constant has so few bits that its multiples are exact.
constexpr double kLn2[] = {0x1.62e4p-1, 0x1.7f7d1cf79abcap-20};
constexpr double kHalfPi[] = {0x1.921fb544p0, 0x1.0b4611a626331p-34};

/// sign^i / (first + step * i), with the factorial of the divisor if that is asked for.
SmallVector<double> series(int count, int first, int step, double sign, bool factorial) {
  SmallVector<double> coefficients;
  for (int i = 0; i < count; ++i) {
    int divisor = first + step * i;
    coefficients.push_back(std::pow(sign, i) / (factorial ? std::tgamma(divisor + 1) : divisor));
  }
  return coefficients;
}

int fractionBits(Number x) { return x.width() == 32 ? 23 : 52; }
int64_t bias(Number x) { return x.width() == 32 ? 127 : 1023; }

/// The nearest whole number, and its value as an integer. The sum has no bits for a fraction.
std::pair<Number, Number> nearest(Number x, double factor) {
  Number shift = x.like(std::ldexp(1.5, fractionBits(x))), sum = x.timesPlus(factor, shift);
  return {sum - shift, sum.bits() - shift.bits()};
}

Number reduced(Number x, Number multiple, const double (&period)[2]) {
  return multiple.timesPlus(-period[1], multiple.timesPlus(-period[0], x));
}

/// One instruction of AVX-512 applies the power of two, and zeroes what would underflow.
Number scaledExp(Number x) {
  Number vanishes = x < -103.98;
  x = x.unless(x > 89, 89);
  Number n = nearest(x, std::numbers::log2e).first;
  Number rest =
      reduced(x, n, kLn2)
          .polynomial( // Fitted for the least relative error.
              {1, 1, 0.499999934, 0.166665201, 0.0416683942, 0.00836878051, 0.00138144669});
  ImplicitLocOpBuilder &b = *x.b;
  Value all = b.create<arith::ConstantIntOp>(-1, 16),
        rounding = b.create<arith::ConstantIntOp>(4, 32);
  auto scaled = b.create<LLVM::CallIntrinsicOp>(
      x.value.getType(), b.getStringAttr("llvm.x86.avx512.mask.scalef.ps.512"),
      ValueRange{rest.value, n.value, rest.value, all, rounding});
  return Number{&b, scaled.getResult(0)}.unless(vanishes, 0);
}

Number exp(Number x) {
  bool isShort = x.width() == 32;
  // Computing a result that underflows would be slow on some processors.
  Number vanishes = x < (isShort ? -103.98 : -745.14);
  double highest = isShort ? 89 : 710;
  x = x.unless(x > highest, highest).unless(vanishes, 0);
  auto [n, exponent] = nearest(x, std::numbers::log2e);
  Number rest = reduced(x, n, kLn2).polynomial(series(isShort ? 8 : 14, 0, 1, 1, true));
  // In two halves, the power of two covers subnormal results and overflow.
  auto power = [&](Number e) { return ((e + bias(x)) << fractionBits(x)).fromBits(); };
  Number half = exponent >> 1;
  return (rest * power(half) * power(exponent - half)).unless(vanishes, 0);
}

/// With x = 2^e (1 + f) and s = f / (2 + f), the logarithm of 1 + f is 2 atanh(s).
Number log(Number x, bool isBinary = false) {
  int places = fractionBits(x);
  Number isTiny = x < std::ldexp(1, static_cast<int>(1 - bias(x)));
  Number bits = x.unless(isTiny, x * std::ldexp(1, places)).bits();
  Number exponent = (bits - x.like(std::numbers::sqrt2 / 2).bits()) >> places;
  Number f = (bits - (exponent << places)).fromBits() - 1;
  if (x.width() > 32)
    exponent = exponent.as<arith::TruncIOp>(x.b->getI32Type());
  Number e = exponent.as<arith::SIToFPOp>(x.element()) - x.like(0).unless(isTiny, places);

  Number s = f / (f + 2), square = s * s, half = f * f * 0.5;
  Number tail =
      (square * 2)
          .timesPlus(square.polynomial(series(places == 23 ? 4 : 10, 3, 2, 1, false)), half);
  Number result = isBinary ? (s.timesPlus(tail, -half) + f).timesPlus(std::numbers::log2e, e)
                           : e.timesPlus(kLn2[0], s.timesPlus(tail, e * kLn2[1]) - half + f);
  Number special = x.unless(x < 0, NAN).unless(x.is(0), -INFINITY);
  return special.unless((x > 0) & (x < INFINITY), result);
}

/// The quotient makes up for the rounding of 1 + x.
Number log1p(Number x) {
  Number sum = x + 1;
  return (log(sum) * (x / (sum - 1))).unless(sum.is(1) | sum.is(INFINITY), x);
}

Number pow(Number x, Number y) {
  Number size = exp(log(x.abs().widened()) * y.widened()).narrowed();
  auto isWhole = [](Number n) { return n.make<math::FloorOp>(n.value).is(n); };
  Number result = size.withSignOf(x).unless(isWhole(y * 0.5), size);
  result = size.unless((x < 0) & (x > -INFINITY), NAN).unless(isWhole(y), result);
  return result.unless(y.is(0) | x.is(1) | (x.is(-1) & y.abs().is(INFINITY)), 1);
}

/// A rational function, fitted for the least relative error up to where erf rounds to 1.
Number erf(Number x) {
  constexpr double kEnd = 3.92;
  Number inside = x.clamped(-kEnd, kEnd), square = inside * inside;
  Number above = square.polynomial(
      {1.12837911, 0.190406546, 0.052748736, 0.00376562076, 0.000284882932, 2.05008837e-06});
  Number below =
      square.polynomial({1, 0.502076149, 0.114109144, 0.014969225, 0.00116253668, 3.80917372e-05});
  return (inside * above / below).unless(x.abs() > kEnd, x.like(1).withSignOf(x));
}

Number atan2(Number y, Number x) {
  Number isSteep = y.abs() > x.abs();
  Number low = y.abs().unless(isSteep, x.abs()), high = x.abs().unless(isSteep, y.abs());
  Number ratio = (low / high).unless(low.is(high), 1).unless(low.is(0) & high.is(0), 0);
  Number isWide = ratio > std::numbers::sqrt2 - 1;
  Number t = ratio.unless(isWide, (ratio - 1) / (ratio + 1));
  Number angle =
      t.timesPlus((t * t).polynomial(series(9, 1, 2, -1, false)), t.like(0).unless(isWide, pi / 4));
  angle = angle.unless(isSteep, -angle + pi / 2);
  return angle.unless(x.bits() < 0, -angle + pi).withSignOf(y);
}

Number otherSide(Number x) { return x.make<math::SqrtOp>(((-x + 1) * (x + 1)).value); }

Number hyperbolic(Number x, double sign) {
  Number growth = exp(x.abs().widened());
  return ((growth + growth.like(sign) / growth) * 0.5).narrowed();
}

/// Takes sin, cos or tan. A vector with a huge angle in it is left to the C library.
Number circular(Operation *op, Number x) {
  ImplicitLocOpBuilder &b = *x.b;
  Value isHuge = (x.abs() > 0x1p20).value;
  if (isa<VectorType>(isHuge.getType()))
    isHuge = b.create<vector::ReductionOp>(vector::CombiningKind::OR, isHuge);
  auto branch = b.create<scf::IfOp>(x.value.getType(), isHuge, /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  b.create<scf::YieldOp>(b.clone(*op)->getResults());

  b.setInsertionPointToStart(branch.elseBlock());
  auto [n, count] = nearest(x.widened(), 2 / pi);
  Number rest = reduced(x.widened(), n, kHalfPi).narrowed(), square = rest * rest;
  Number quarter = count.as<arith::TruncIOp>(b.getI32Type());
  Number sine = (rest * square.polynomial(series(5, 1, 2, -1, true))).unless(x.is(0), x);
  Number cosine = square.polynomial(series(6, 0, 2, -1, true));
  auto after = [&](Number quarters) {
    Number size = sine.unless((quarters & 1) > 0, cosine);
    return size.unless((quarters & 2) > 0, -size);
  };
  Number result = after(isa<math::CosOp>(op) ? quarter + 1 : quarter);
  b.create<scf::YieldOp>((isa<math::TanOp>(op) ? result / after(quarter + 1) : result).value);
  return {&b, branch.getResult(0)};
}

std::optional<Number> expand(Operation *op, Number x, Number y) {
  using Result = std::optional<Number>;
  Result result =
      TypeSwitch<Operation *, Result>(op)
          .Case([&](math::FmaOp fma) { return x.timesPlus(Number{x.b, fma.getB()}, y); })
          .Case([&](math::ExpOp) { return exp(x); })
          .Case([&](math::LogOp) { return log(x); })
          .Case([&](math::Log2Op) { return log(x, /*isBinary=*/true); })
          .Case([&](math::Log1pOp) { return log1p(x); })
          .Default([](Operation *) { return std::nullopt; });
  if (result || x.width() > 32)
    return result;
  return TypeSwitch<Operation *, Result>(op)
      .Case([&](math::Log10Op) { return (log(x.widened()) * std::numbers::log10e).narrowed(); })
      .Case([&](math::PowFOp) { return pow(x, y); })
      .Case([&](math::ErfOp) { return erf(x); })
      .Case<math::SinOp, math::CosOp, math::TanOp>([&](auto) { return circular(op, x); })
      .Case([&](math::Atan2Op) { return atan2(x, y); })
      .Case([&](math::AtanOp) { return atan2(x, x.like(1)); })
      .Case([&](math::AsinOp) { return atan2(x, otherSide(x)); })
      .Case([&](math::AcosOp) { return atan2(otherSide(x), x); })
      .Case([&](math::SinhOp) { return hyperbolic(x, -1).withSignOf(x).unless(x.abs() < 1e-4, x); })
      .Case([&](math::CoshOp) { return hyperbolic(x, 1); })
      .Default([](Operation *) { return std::nullopt; });
}

} // namespace

void expandTranscendentals(Operation *kernel, bool hasAvx512) {
  RewritePatternSet patterns(kernel->getContext());
  populateMathPolynomialApproximationPatterns(
      patterns, [](StringRef name) { return name == "math.expm1" || name == "math.tanh"; });
  (void)applyPatternsGreedily(kernel, std::move(patterns));
  SmallVector<Operation *> ops;
  kernel->walk([&](Operation *op) {
    if (isa<math::MathDialect>(op->getDialect()))
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    Number x{&b, op->getOperand(0)};
    bool scales = hasAvx512 && isa<math::ExpOp>(op) &&
                  x.value.getType() == VectorType::get(16, b.getF32Type());
    if (std::optional<Number> result =
            scales ? scaledExp(x) : expand(op, x, {&b, op->getOperands().back()})) {
      op->getResult(0).replaceAllUsesWith(result->value);
      op->erase();
    }
  }
}

} // namespace quench::kernel
