// An instance's memory. Freed blocks are kept by size, so a warm call asks the system for nothing.
#pragma once

#include "lib/Runtime/Core/Arena.h"
#include "quench/quench.h"

namespace quench::runtime {

/// Under AddressSanitizer, blocks are exact and never reused, so that it sees each stray access.
constexpr bool kSanitized = __has_feature(address_sanitizer);

/// There are four size classes to each power of two, so at most a fifth of a block is unused.
constexpr size_t kSizeClasses = 256;
inline size_t classOf(size_t bytes) {
  unsigned long long last = (bytes < 64 ? 64 : bytes) - 1;
  size_t shift = 61 - __builtin_clzll(last);
  return shift * 4 + (last >> shift & 3);
}
inline size_t bytesOf(size_t sizeClass) { return (5 + sizeClass % 4) << sizeClass / 4; }

/// The caller's allocator, or else the platform's.
class Source {
public:
  explicit Source(const QuenchOptions &options)
      : take(options.allocate), give(options.deallocate), allocator(options.allocator) {}

  bool isCallers() const { return take && give; }
  void *allocate(size_t bytes) const {
    return isCallers() ? take(allocator, bytes) : platform::allocate(bytes);
  }
  void free(void *memory) const { isCallers() ? give(allocator, memory) : platform::free(memory); }

private:
  void *(*take)(void *, size_t);
  void (*give)(void *, void *);
  void *allocator;
};

class Heap {
public:
  explicit Heap(Source source) : source(source) {}

  /// Aligned to 16 bytes; null without memory.
  void *allocate(uint64_t bytes);
  /// Takes null too.
  void free(void *memory);
  /// Addresses from platform::reserveAddresses, which count as in use.
  void *reserve(size_t bytes) {
    void *memory = platform::reserveAddresses(bytes);
    count(memory ? bytes : 0);
    return memory;
  }
  void unreserve(void *memory, size_t bytes) {
    liveBytes -= bytes;
    platform::unreserve(memory, bytes);
  }
  /// How many bytes of an allocation are sure to be usable, which may be more than were asked for.
  static size_t roomIn(void *memory);
  /// Gives the kept blocks back to their source.
  void trim();
  /// Also has them return to the system, and starts afresh to learn what calls need.
  void release();
  /// Gives whether this call is the last of a run that has needed far less than is kept.
  bool endCall();
  size_t bytesInUse() const { return liveBytes; }

  const Source source;

private:
  struct alignas(16) Block {
    Block *next;
    size_t sizeClass;
  };

  void count(size_t bytes);

  Block *kept[kSizeClasses] = {};
  size_t liveBytes = 0, keptBytes = 0;
  size_t peakBytes = 0, callPeakBytes = 0; ///< Since the last release, and the last call.
  int32_t smallCalls = 0;
#ifdef __wasm__ // It has one thread, and an instance's pages must outlive it.
  static inline Arena arena;
#else
  Arena arena;
#endif
};

} // namespace quench::runtime
