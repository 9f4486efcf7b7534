// Rounds to bf16, for which a GPU has an instruction and the emulator's CPU has none.
#include <stdint.h>

extern "C" {

/// cvt.rn.bf16.f32: to the nearest, and from a tie to the even one.
uint16_t quench_emulated_to_bf16(float value) {
  constexpr uint16_t kQuietNan = 0x7fff;
  auto bits = __builtin_bit_cast(uint32_t, value);
  return value != value ? kQuietNan : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/// LLVM calls this. Both types lie in the same register, and it would call this very function to
/// move a bf16.
_Float16 __truncsfbf2(float value) {
  return __builtin_bit_cast(_Float16, quench_emulated_to_bf16(value));
}
}
