// The argument of the one kernel that the runtime starts by itself.
#pragma once

#include "quench/quench.h"

namespace quench {

/// Copies `count` strided elements of `width` bytes to neighbouring places.
struct GpuGather {
  static constexpr const char *kName = "quench_gather";
  static constexpr int64_t kThreads = 256;

  char *to;
  const char *from;
  int64_t width, count, rank;
  int64_t sizes[QUENCH_MAX_RANK], strides[QUENCH_MAX_RANK];
};

} // namespace quench
