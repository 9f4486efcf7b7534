// The circular functions, their inverses, and the remainder.
#include "lib/Runtime/Math/Doubles.h"

namespace quench::math {
namespace {

constexpr Wide kHalfPi{0x1.921fb54442d18p0, 0x1.1a62633145c07p-54};

/// The bits of 2/pi, 24 at a time.
constexpr int32_t kTwoOverPi[] = {
    0xa2f983, 0x6e4e44, 0x1529fc, 0x2757d1, 0xf534dd, 0xc0db62, 0x95993c, 0x439041, 0xfe5163,
    0xabdebb, 0xc561b7, 0x246e3a, 0x424dd2, 0xe00649, 0x2eea09, 0xd1921c, 0xfe1deb, 0x1cb129,
    0xa73ee8, 0x8235f5, 0x2ebb44, 0x84e99c, 0x7026b4, 0x5f7e41, 0x3991d6, 0x398353, 0x39f49c,
    0x845f8b, 0xbdf928, 0x3b1ff8, 0x97ffde, 0x05980f, 0xef2f11, 0x8b5a0a, 0x6d1f6d, 0x367ecf,
    0x27cb09, 0xb74f46, 0x3f669e, 0x5fea2d, 0x7527ba, 0xc7ebe5, 0xf17b3d, 0x0739f7, 0x8a5292,
    0xea6bfb, 0x5fb11f, 0x8d5d08, 0x560330, 0x46fc7b};

/// Gives the nearest count of quarter turns, modulo 4, and leaves the rest in `x`. The bits of 2/pi
/// that would only add whole turns are skipped, so this is right for any size.
int64_t reduce(Wide &x) {
  constexpr int kBits = 24, kPieces = 9;
  if (x.high < kHalfPi.high / 2)
    return 0;
  int64_t exponent = static_cast<int64_t>(bitsOf(x.high) >> 52) - 1023 - 52;
  double whole = fromBits(bitsOf(x.high) << 12 >> 12 | bitsOf(0x1p52));
  double upper = __builtin_floor(whole * 0x1p-26) * 0x1p26;
  int64_t first = exponent > 2 ? (exponent - 2) / kBits : 0, count = 0;
  Wide turns{0};
  auto add = [&](double part) {
    turns = turns + Wide{part - 4 * __builtin_rint(part / 4)};
    double nearest = __builtin_rint(turns.high);
    count += static_cast<int64_t>(nearest);
    turns = turns + Wide{-nearest};
  };
  for (int64_t i = first; i < first + kPieces; ++i) {
    double piece = kTwoOverPi[i] * twoTo(exponent - kBits * (i + 1));
    add(upper * piece);
    add((whole - upper) * piece);
  }
  x = turns * kHalfPi;
  return count;
}

/// The sine, so many quarter turns on.
double turned(Wide x, int64_t quarters) {
  double square = x.high * x.high, size = 0;
  if (quarters & 1)
    size = 1 - (square * series<9>(-square, [](int i) { return factorial(2 * i + 2); }) +
                x.high * x.low);
  else
    size = x.high + (x.low - x.high * square *
                                 series<9>(-square, [](int i) { return factorial(2 * i + 3); }));
  return quarters & 2 ? -size : size;
}

/// For a ratio from 0 to 1.
Wide arcTangent(double ratio) {
  bool isWide = ratio > 0.4142135623730950;
  Wide t = isWide ? exactSum(ratio, -1) / exactSum(ratio, 1) : Wide{ratio};
  double square = t.high * t.high;
  Wide angle = t + Wide{-t.high * square * series<21>(-square, [](int i) { return 2.0 * i + 3; })};
  return isWide ? angle + kHalfPi * Wide{0.5} : angle;
}

double otherSide(double x) { return __builtin_sqrt((1 - x) * (1 + x)); }

} // namespace
} // namespace quench::math

using namespace quench::math;

double sin(double x) {
  Wide rest{abs(x)};
  if (!(rest.high < kInfinity))
    return kNan;
  int64_t quarters = reduce(rest);
  return turned(rest, quarters) * withSign(1, x);
}

double cos(double x) {
  Wide rest{abs(x)};
  if (!(rest.high < kInfinity))
    return kNan;
  int64_t quarters = reduce(rest);
  return turned(rest, quarters + 1);
}

double tan(double x) { return sin(x) / cos(x); }

double atan2(double y, double x) {
  if (x != x || y != y)
    return kNan;
  bool isSteep = abs(y) > abs(x);
  double low = abs(isSteep ? x : y), high = abs(isSteep ? y : x);
  Wide angle = arcTangent(high == 0 ? 0 : low == high ? 1 : low / high);
  if (isSteep)
    angle = kHalfPi + Wide{-angle.high, -angle.low};
  if (withSign(1, x) < 0)
    angle = kHalfPi + kHalfPi + Wide{-angle.high, -angle.low};
  return withSign(angle.high, y);
}

double atan(double x) { return atan2(x, 1); }
double asin(double x) { return atan2(x, otherSide(x)); }
double acos(double x) { return atan2(otherSide(x), x); }

/// Long division, in which each subtraction is exact.
double fmod(double x, double y) {
  double rest = abs(x), divisor = abs(y);
  if (!(rest < kInfinity && divisor > 0))
    return kNan;
  double multiple = divisor;
  while (multiple * 2 <= rest)
    multiple *= 2;
  for (; rest >= divisor; multiple /= 2)
    if (rest >= multiple)
      rest -= multiple;
  return withSign(rest, x);
}
