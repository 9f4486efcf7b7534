// What LLVM calls on x86 where a GPU has an instruction that converts a 16-bit float.
#include "lib/Runtime/Halves.h"

/// Drops so many low bits, to the nearest and from a tie to the even.
static uint32_t roundedOff(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

extern "C" {

float __extendhfsf2(_Float16 x) {
  return static_cast<float>(quench::runtime::halfToReal(__builtin_bit_cast(uint16_t, x)));
}

_Float16 __truncsfhf2(float x) {
  constexpr uint32_t kNan = 0x7fff, kInfinity = 0x7c00, kExponentGap = (127 - 15) << 23;
  float size = __builtin_fabsf(x);
  // Beside one half, a float's last place is a subnormal f16's.
  uint32_t bits = x != x          ? kNan
                  : size >= 65520 ? kInfinity
                  : size < 0x1p-14F
                      ? __builtin_bit_cast(uint32_t, size + 0.5F) & 0xffff
                      : roundedOff(__builtin_bit_cast(uint32_t, size) - kExponentGap, 13);
  return __builtin_bit_cast(
      _Float16, static_cast<uint16_t>(bits | (__builtin_bit_cast(uint32_t, x) >> 16 & 0x8000)));
}

/// Both types lie in the same register, and LLVM would call this very function to move a bf16.
_Float16 __truncsfbf2(float x) {
  return __builtin_bit_cast(
      _Float16,
      static_cast<uint16_t>(x != x ? 0x7fff : roundedOff(__builtin_bit_cast(uint32_t, x), 16)));
}
}
