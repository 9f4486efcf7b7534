// exp, the logarithms, and what is made of them.
#include "lib/Runtime/Math/Doubles.h"

namespace quench::math {
namespace {

constexpr Wide kLn2{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
constexpr Wide kLn10{0x1.26bb1bbb55516p1, -0x1.f48ad494ea3e9p-53};

double expm1NearZero(double x) {
  return x + x * x * series<14>(x, [](int i) { return factorial(i + 2); });
}

/// e^x times 2^shift.
double wideExp(Wide x, int64_t shift = 0) {
  if (!(abs(x.high) < 760))
    return x.high < 0 ? 0 : x.high * kInfinity;
  double count = __builtin_rint(x.high / kLn2.high);
  Wide rest = x + kLn2 * Wide{-count};
  double less = expm1NearZero(rest.high);
  int64_t exponent = static_cast<int64_t>(count) + shift;
  return (1 + (less + rest.low * (1 + less))) * twoTo(exponent / 2) *
         twoTo(exponent - exponent / 2);
}

/// With x = 2^e m and s = (m - 1) / (m + 1), it is e ln 2 + 2 atanh(s).
Wide wideLog(double x) {
  bool isTiny = x < 0x1p-1022;
  uint64_t bits = bitsOf(isTiny ? x * 0x1p54 : x);
  int64_t exponent = static_cast<int64_t>(bits - bitsOf(0.7071067811865476)) >> 52;
  double m = fromBits(bits - (static_cast<uint64_t>(exponent) << 52));
  Wide s = Wide{m - 1} / exactSum(m, 1), square = s * s;
  double tail = square.high * series<12>(square.high, [](int i) { return 2.0 * i + 5; });
  Wide third{0x1.5555555555555p-2, 0x1.5555555555555p-56};
  Wide half = s + s * square * (third + Wide{tail});
  return kLn2 * Wide{static_cast<double>(exponent - (isTiny ? 54 : 0))} + half + half;
}

double logOver(double x, Wide divisor) {
  if (x > 0 && x < kInfinity)
    return (wideLog(x) / divisor).high;
  return x == 0 ? -kInfinity : x < 0 ? kNan : x;
}

bool isWhole(double x) { return __builtin_floor(x) == x; }

} // namespace
} // namespace quench::math

using namespace quench::math;

double exp(double x) { return wideExp({x}); }

double expm1(double x) {
  if (abs(x) < 0.5)
    return x == 0 ? x : expm1NearZero(x);
  return exp(x) - 1;
}

double log(double x) { return logOver(x, {1}); }
double log2(double x) { return logOver(x, kLn2); }
double log10(double x) { return logOver(x, kLn10); }

double log1p(double x) {
  if (abs(x) < 0x1p-54 || !(x > -1 && x < kInfinity))
    return x <= -1 ? log(x + 1) : x;
  Wide sum = exactSum(1, x);
  return (wideLog(sum.high) + Wide{sum.low / sum.high}).high;
}

double pow(double x, double y) {
  if (y == 0 || x == 1 || (x == -1 && abs(y) == kInfinity))
    return 1;
  if (x != x || y != y || (x < 0 && x > -kInfinity && !isWhole(y)))
    return kNan;
  double size = abs(x);
  if (size != 1 && (size == 0 || size == kInfinity || abs(y) > 0x1p64))
    size = (size > 1) == (y > 0) ? kInfinity : 0;
  else if (size != 1)
    size = wideExp(wideLog(size) * Wide{y});
  return isWhole(y) && !isWhole(y / 2) ? withSign(size, x) : size;
}

double sinh(double x) {
  if (abs(x) > 20)
    return withSign(wideExp({abs(x)}, -1), x);
  double less = expm1(abs(x));
  return withSign((less + less / (less + 1)) / 2, x);
}

double cosh(double x) {
  double half = wideExp({abs(x)}, -1);
  return half + 0.25 / half;
}

double tanh(double x) {
  double less = expm1(-2 * abs(x));
  return withSign(less / (less + 2), x);
}

double asinh(double x) {
  double size = abs(x);
  if (size > 0x1p28)
    return withSign(log(size) + kLn2.high, x);
  return withSign(log1p(size + size * size / (1 + __builtin_sqrt(1 + size * size))), x);
}

double acosh(double x) {
  if (!(x >= 1))
    return kNan;
  return x > 0x1p28 ? log(x) + kLn2.high : log1p(x - 1 + __builtin_sqrt((x - 1) * (x + 1)));
}

double atanh(double x) { return withSign(log1p(2 * abs(x) / (1 - abs(x))) / 2, x); }

/// Laplace's continued fraction, where 1 - erf would cancel.
double erfc(double x) {
  if (!(x > 1 && x < 28))
    return 1 - erf(x);
  double fraction = x;
  for (double step = 200; step > 0; --step)
    fraction = x + step / 2 / fraction;
  Wide square = exactProduct(x, x);
  return wideExp({-square.high, -square.low}) * (0.5641895835477563 / fraction);
}

/// The series 2/sqrt(pi) e^(-x^2) (x + 2x^3/3 + 4x^5/15 + ...), whose terms have one sign.
double erf(double x) {
  if (!(abs(x) < 6))
    return x != x ? x : withSign(1, x);
  Wide square = exactProduct(x, x), term{1}, sum{1};
  for (double divisor = 1.5; term.high > sum.high * 0x1p-56; ++divisor)
    sum = sum + (term = term * square / Wide{divisor});
  double size = abs(x) * (sum.high * 1.1283791670955126 * wideExp({-square.high, -square.low}));
  return withSign(size < 1 ? size : 1, x);
}
