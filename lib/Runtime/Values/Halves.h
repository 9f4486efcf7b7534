// Reads the bits of an f16.
#pragma once

#include <stdint.h>

namespace quench::runtime {

inline double halfToReal(uint16_t bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double magnitude = exponent == 31  ? (fraction ? __builtin_nan("") : __builtin_inf())
                     : exponent == 0 ? fraction * 0x1p-24
                                     : (fraction + 1024) * 0x1p-25 * (1U << exponent);
  return bits >> 15 ? -magnitude : magnitude;
}

} // namespace quench::runtime
