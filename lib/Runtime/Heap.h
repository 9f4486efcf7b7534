// An instance's memory. Freed blocks are kept by size, so a warm call asks the system for nothing.
#pragma once

#include "lib/Runtime/Arena.h"

namespace quench::runtime {

/// Under AddressSanitizer, blocks are exact and never reused, so that it sees each stray access.
constexpr bool kSanitized = __has_feature(address_sanitizer);

class Heap {
public:
  /// Aligned to 16 bytes; null without memory.
  void *allocate(size_t bytes);
  /// Takes null too.
  void free(void *memory);
  /// Gives the kept blocks back to the system.
  void trim();
  size_t bytesInUse() const { return liveBytes; }

private:
  struct alignas(16) Block {
    Block *next;
    size_t sizeClass;
  };
  static constexpr size_t kSizeClasses = 256;

  Block *kept[kSizeClasses] = {};
  size_t liveBytes = 0, peakBytes = 0, keptBytes = 0;
  Arena arena;
};

} // namespace quench::runtime
