// The few functions of the C library and of compiler-rt that LLVM calls on WebAssembly.
#include <stddef.h>
#include <stdint.h>

extern "C" {

size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length])
    ++length;
  return length;
}

int memcmp(const void *a, const void *b, size_t count) {
  const auto *x = static_cast<const unsigned char *>(a), *y = static_cast<const unsigned char *>(b);
  for (size_t i = 0; i < count; ++i)
    if (x[i] != y[i])
      return x[i] - y[i];
  return 0;
}

int strcmp(const char *a, const char *b) { return memcmp(a, b, strlen(a) + 1); }

__uint128_t __multi3(__uint128_t a, __uint128_t b) {
  constexpr uint64_t kLow = 0xffffffff;
  auto x = static_cast<uint64_t>(a), y = static_cast<uint64_t>(b);
  uint64_t first = (x >> 32) * (y & kLow) + ((x & kLow) * (y & kLow) >> 32);
  uint64_t second = (x & kLow) * (y >> 32) + (first & kLow);
  uint64_t high = (x >> 32) * (y >> 32) + (first >> 32) + (second >> 32) +
                  x * static_cast<uint64_t>(b >> 64) + y * static_cast<uint64_t>(a >> 64);
  return __uint128_t{high} << 64 | x * y;
}
}
