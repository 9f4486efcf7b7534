// Asks the caller now and then whether it has cancelled the call. Work stands in for the time, as
// reading a clock would cost more than a small kernel.
#pragma once

#include <stdint.h>

namespace quench::runtime {

struct Watch {
  /// Operations on elements, which take about a millisecond.
  static constexpr int64_t kPatience = 1 << 22;
  /// What a round of a loop counts as, and the least that a kernel does.
  static constexpr int64_t kStep = 1 << 10;

  void count(int64_t work) { patience = work < patience - kStep ? patience - kStep - work : 0; }

  bool isCancelled() {
    if (patience > 0 || !ask)
      return false;
    patience = kPatience;
    return ask(context) != 0;
  }

  int (*ask)(void *) = nullptr;
  void *context = nullptr;
  int64_t patience = kPatience;
};

} // namespace quench::runtime
