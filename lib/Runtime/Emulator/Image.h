// What the compiler gives the emulated driver in place of PTX.
#pragma once

#include <stdint.h>

namespace quench::runtime {

struct EmulatedKernel {
  const char *name;
  void (*thread)(const void *parameters);
  int64_t mostThreads;
  int64_t parameterBytes;
  int64_t needsWarpGroups;
};

} // namespace quench::runtime
