// Picks the kernels that this processor can run.
#pragma once

#include "lib/Abi/Layout.h"

namespace quench::runtime {

struct Choice {
  int64_t variant;     ///< Negative if none fits.
  const char *problem; ///< Null if one does.
};

/// Looks at the processor only the first time, as CPUID is slow in a virtual machine.
Choice chooseVariant();

} // namespace quench::runtime
