// Matsumoto and Nishimura's MT19937, with the rest of what LibTorch's CPU generator remembers.
#pragma once

#include <stdint.h>

namespace quench::runtime {

class Twister {
public:
  /// Only the lower 32 bits count, as in LibTorch.
  void seed(uint64_t number) {
    words[0] = static_cast<uint32_t>(number);
    for (uint32_t i = 1; i < kWords; ++i)
      words[i] = 1812433253 * (words[i - 1] ^ words[i - 1] >> 30) + i;
    used = kWords;
    spareNormal = __builtin_nan("");
  }
  bool isSeeded() const { return used >= 0; }

  uint32_t next() {
    if (used >= kWords)
      twist();
    uint32_t bits = words[used++];
    bits ^= bits >> 11;
    bits ^= bits << 7 & 0x9d2c5680;
    bits ^= bits << 15 & 0xefc60000;
    return bits ^ bits >> 18;
  }

  /// Normal numbers come in pairs. This is the second of a pair that is half used, or else NaN.
  double spareNormal = __builtin_nan("");

private:
  static constexpr int32_t kWords = 624, kLag = 397;

  void twist() {
    for (int32_t i = 0; i < kWords; ++i) {
      uint32_t joined = (words[i] & 0x80000000) | (words[(i + 1) % kWords] & 0x7fffffff);
      words[i] = words[(i + kLag) % kWords] ^ joined >> 1 ^ (joined & 1) * 0x9908b0df;
    }
    used = 0;
  }

  uint32_t words[kWords] = {};
  int32_t used = -1;
};

/// A torch.Generator keeps the bytes of its Twister in a vector of this many int64.
constexpr int64_t kTwisterElements = sizeof(Twister) / sizeof(int64_t);

} // namespace quench::runtime
