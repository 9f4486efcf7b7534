// The argument of the kernel that checks indices.
#pragma once

#include "quench/quench.h"

namespace quench {

/// Looks for a strided integer of `width` bytes that is below `low`, or not below `end`.
struct GpuCheck {
  static constexpr const char *kName = "quench_check";
  static constexpr int64_t kThreads = 256;

  const char *elements;
  char *flag;          ///< Set if there is one.
  const char *message; ///< Without a flag, an assertion fails with this.
  int64_t low, end, width, count, rank;
  int64_t sizes[QUENCH_MAX_RANK], strides[QUENCH_MAX_RANK];

  bool failsAt(int64_t number) const {
    int64_t place = 0;
    for (int64_t d = rank - 1; d > 0; number /= sizes[d--])
      place += number % sizes[d] * strides[d];
    const char *element = elements + (place + number * strides[0]) * width;
    int64_t value = width == 1   ? int64_t{*element != 0}
                    : width == 4 ? read<int32_t>(element)
                                 : read<int64_t>(element);
    return value < low || value >= end;
  }

private:
  /// The host's may be misaligned.
  template <typename T>
  static T read(const char *element) {
#ifdef __NVPTX__
    return *reinterpret_cast<const T *>(element);
#else
    T value;
    __builtin_memcpy(&value, element, sizeof value);
    return value;
#endif
  }
};

} // namespace quench
