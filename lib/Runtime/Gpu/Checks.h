// The checks that kernels are making while the host program goes on. A failed one sets its flag in
// pinned memory, which the host reads after its next wait.
#pragma once

#include "lib/Runtime/Gpu/Pinned.h"

namespace quench::runtime {

class Checks {
public:
  static constexpr int32_t kMaxPending = 256;

  explicit Checks(Instance *instance) : instance(instance) {}
  void open(Pinned memory);

  bool arePending() const { return count > 0; }
  bool areFull() const { return count == kMaxPending; }
  /// Retains the message, and gives the GPU's address of the flag.
  cuda::Pointer add(String *message, const char *where);
  /// Asked in each round of a loop, which might otherwise never end.
  bool areDue();

  /// Once their kernels have ended. Fails the instance if one of the checks has failed.
  void conclude();
  /// That failure came before any other error of the call, and takes its place.
  void endCall();

private:
  struct Check {
    String *message;
    const char *where;
    uint64_t randomState;
  };

  int32_t firstFailed() const;

  Instance *instance;
  Pinned flags{};
  Check pending[kMaxPending], failed{};
  int32_t count = 0, rounds = 0;
};

} // namespace quench::runtime
