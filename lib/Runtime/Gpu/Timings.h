// Times kernels for the caller's observer, with events, so that the host need not wait for each.
#pragma once

#include "lib/Runtime/Gpu/Card.h"

namespace quench::runtime {

/// Its functions need the context, and give false after failing the instance.
class Timings {
public:
  explicit Timings(Instance *instance) : instance(instance) {}

  bool arePending() const { return count > 0; }
  bool areFull() const { return count == kMaxPending; }
  bool start(cuda::Handle stream) { return record(pending[count].start, stream); }
  bool stop(cuda::Handle stream, const QuenchLaunch &launch);
  /// Once the stream has been waited for.
  void report();
  void close();

private:
  static constexpr int32_t kMaxPending = 128;

  bool record(cuda::Handle &event, cuda::Handle stream);

  Instance *instance;
  struct {
    cuda::Handle start, end;
    QuenchLaunch launch;
  } pending[kMaxPending] = {};
  int32_t count = 0;
};

} // namespace quench::runtime
