// Runs kernels on the CPU, and counts the work after which the caller is asked whether to go on.
#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime {

/// It cannot fail, so a cancelled call ends at its next allocation or poll.
extern "C" void quench_rt_launch(Instance *instance, Kernel *kernel, const void *arguments,
                                 int64_t work, int64_t amount, const char *where,
                                 int64_t isProduct) {
  instance->watch.count(work);
  // The work of a product exceeds its operations if it has so few rows that reading takes longer.
  bool streams = isProduct && work > amount;
  if (!instance->observer)
    return instance->pool.run(kernel, arguments, work, streams);
  int64_t start = platform::nanoseconds();
  instance->pool.run(kernel, arguments, work, streams);
  QuenchLaunch launch{where, isProduct ? amount : 0, isProduct ? 0 : amount,
                      platform::nanoseconds() - start};
  instance->observer(instance->observerContext, &launch);
}

/// Gives room for a host function's variables, or null after failing the instance. No host function
/// calls another, so they all share it.
extern "C" void *quench_rt_frame(Instance *instance, int64_t bytes) {
  if (bytes <= instance->frameBytes)
    return instance->frame;
  if (instance->frame)
    instance->heap.source.free(instance->frame);
  instance->frame = instance->heap.source.allocate(bytes);
  instance->frameBytes = instance->frame ? bytes : 0;
  if (!instance->frame)
    instance->failForMemory();
  return instance->frame;
}

QUENCH_SERVICE(poll) {
  instance->watch.count(0);
  instance->failIfCancelled();
  return kNone;
}

} // namespace quench::runtime
