// The optional parts of AArch64 that generated code may use, and where Linux reports each.
#pragma once

#include <stdint.h>

namespace quench::runtime {

struct AArch64Feature {
  /// The entries of the auxiliary vector.
  enum Word : uint8_t { Hwcap = 16, Hwcap2 = 26 };

  const char *name; ///< LLVM's.
  Word word;
  uint8_t bit;
};

constexpr AArch64Feature kAArch64Features[] = {
    {"dotprod", AArch64Feature::Hwcap, 20},
    {"i8mm", AArch64Feature::Hwcap2, 13},
    {"bf16", AArch64Feature::Hwcap2, 14},
};

} // namespace quench::runtime
