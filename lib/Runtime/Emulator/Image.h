// What the compiler gives the stand-in driver in place of PTX.
#pragma once

#include <stdint.h>

namespace quench::runtime {

/// The image is an array of these, up to one without a name.
struct EmulatedKernel {
  const char *name;
  void (*thread)(void **parameters);
  int64_t mostThreads;
  int64_t parameterBytes;
  char *shared;
  int64_t sharedBytes;
};

} // namespace quench::runtime
