// Arithmetic for the functions of <math.h>, on targets that have no C library.
//
// No libm on conda-forge serves both wasm32 and NVPTX. OpenLibm and SLEEF come only as code for the
// host. Emscripten has musl's for WebAssembly alone, in a toolchain of 130 MB. CUDA's libdevice is
// for NVPTX alone, and would put code under NVIDIA's licence into the wheel and into each model.
#pragma once

#include <stdint.h>

extern "C" {
double exp(double x), expm1(double x), log(double x), log1p(double x), log2(double x);
double log10(double x), pow(double x, double y), sinh(double x), cosh(double x), tanh(double x);
double sin(double x), cos(double x), tan(double x), asin(double x), acos(double x), atan(double x);
double atan2(double y, double x), erf(double x), erfc(double x), fmod(double x, double y);
double asinh(double x), acosh(double x), atanh(double x);
}

namespace quench::math {

constexpr double kInfinity = __builtin_inf(), kNan = __builtin_nan("");

inline uint64_t bitsOf(double x) { return __builtin_bit_cast(uint64_t, x); }
inline double fromBits(uint64_t bits) { return __builtin_bit_cast(double, bits); }
inline double abs(double x) { return __builtin_fabs(x); }
inline double withSign(double size, double sign) { return __builtin_copysign(size, sign); }
inline double twoTo(int64_t exponent) {
  return fromBits(static_cast<uint64_t>(exponent + 1023) << 52);
}

/// The sum of two doubles, the second far smaller, which has about 100 bits.
struct Wide {
  double high, low = 0;
};

inline Wide exactSum(double a, double b) {
  double sum = a + b, part = sum - a;
  return {sum, (a - (sum - part)) + (b - part)};
}

/// Dekker's product, as WebAssembly has no exact fused one.
inline Wide exactProduct(double a, double b) {
  auto upperHalf = [](double x) {
    double spread = x * (0x1p27 + 1);
    return spread - (spread - x);
  };
  double product = a * b, a1 = upperHalf(a), a2 = a - a1, b1 = upperHalf(b), b2 = b - b1;
  return {product, (a1 * b1 - product + a1 * b2 + a2 * b1) + a2 * b2};
}

inline Wide operator+(Wide a, Wide b) {
  Wide sum = exactSum(a.high, b.high);
  return exactSum(sum.high, sum.low + a.low + b.low);
}

inline Wide operator*(Wide a, Wide b) {
  Wide product = exactProduct(a.high, b.high);
  return exactSum(product.high, product.low + a.high * b.low + a.low * b.high);
}

inline Wide operator/(Wide a, Wide b) {
  double first = a.high / b.high;
  return exactSum(first, (a + b * Wide{-first}).high / b.high);
}

/// The sum of x^(i - First) / divisor(i) for i from First to below Count.
template <int Count, int First = 0, typename Divisor>
double series(double x, Divisor divisor) {
  constexpr double kCoefficient = 1 / Divisor()(First);
  if constexpr (First + 1 == Count)
    return kCoefficient;
  else
    return series<Count, First + 1>(x, divisor) * x + kCoefficient;
}

constexpr double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

} // namespace quench::math
