// The tables and the memory that a GPU's generated code and the runtime agree on.
#pragma once

#include <stdint.h>

namespace quench::runtime {

/// One function on a GPU. It takes a kernel's arguments and then the scratch memory, each in 8
/// bytes.
struct Grid {
  const char *name;
  int64_t threads, sharedBytes;
  int64_t needsWarpGroups; ///< Whether it is for sm_90 alone.
  int64_t replaces;        ///< If it runs, so many of the next grids do not.
  /// None if it does not suit these arguments, or has nothing to do.
  int64_t (*blocks)(const void *arguments);
};

/// A kernel on a GPU. Its grids follow it, and run in turn.
struct GpuKernel {
  enum Role : char { Number = 'n', Read = 'r', Written = 'w' };
  const char *roles; ///< One for each argument.
  int64_t gridCount;
};

/// Each function is loaded by itself, so the driver compiles only those that run.
struct GpuImage {
  const char *name;
  const void *code; ///< PTX, or an EmulatedKernel.
};

/// The images follow it, sorted by name.
struct GpuImages {
  int64_t count;
};

/// Every GPU from sm_80 on gives a block this much of the array `quench_shared`, and sm_90 more.
constexpr int64_t kMaxSharedBytes = 99 << 10, kMaxSharedBytesWithWarpGroups = 227 << 10;

/// Blocks pass results to each other through the scratch memory. It starts with counters of 32
/// bits, which each launch finds at zero and leaves so.
constexpr int64_t kScratchCounters = 1024, kScratchBytes = 16 << 20;

} // namespace quench::runtime
