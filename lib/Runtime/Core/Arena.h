// Memory for large tensors. Each goes to the lowest place where it fits, so a call keeps using the
// same few megabytes, which stay in the cache and lie in huge pages.
#pragma once

#include "lib/Runtime/Core/Platform.h"

namespace quench::runtime {

class Arena {
public:
  /// Sizes are multiples of this.
  static constexpr size_t kGrain = 64;

  void *allocate(size_t bytes);
  void free(void *memory, size_t bytes);
  /// Gives what is unused back to the system.
  void trim();
  void forgetPeak() { peakBytes = liveBytes; }

private:
  /// A range of addresses, described at its own start.
  struct Range {
    Range *next;
    size_t bytes;

    char *end() { return reinterpret_cast<char *>(this) + bytes; }
  };

  bool grow(size_t bytes);

  Range *unused = nullptr; ///< In the order of their addresses; no two touch.
  Range *chunks = nullptr; ///< The first grain of each is never handed out, and keeps them apart.
  size_t reservedBytes = 0, liveBytes = 0, peakBytes = 0;
};

} // namespace quench::runtime
