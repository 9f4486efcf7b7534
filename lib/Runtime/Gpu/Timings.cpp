#include "lib/Runtime/Gpu/Timings.h"

namespace quench::runtime {

bool Timings::record(cuda::Handle &event, cuda::Handle stream) {
  return (event || succeeded(instance, driver.createEvent(&event, 0), "timing a kernel")) &&
         succeeded(instance, driver.record(event, stream), "timing a kernel");
}

bool Timings::stop(cuda::Handle stream, const QuenchLaunch &launch) {
  if (!record(pending[count].end, stream))
    return false;
  pending[count++].launch = launch;
  return true;
}

void Timings::report() {
  for (int32_t i = 0; i < count; ++i)
    if (float milliseconds = 0;
        driver.elapsed(&milliseconds, pending[i].start, pending[i].end) == cuda::Success) {
      pending[i].launch.nanoseconds = static_cast<int64_t>(milliseconds * 1e6);
      instance->observer(instance->observerContext, &pending[i].launch);
    }
  count = 0;
}

void Timings::close() {
  for (auto &each : pending) {
    if (each.start)
      driver.destroyEvent(each.start);
    if (each.end)
      driver.destroyEvent(each.end);
  }
}

} // namespace quench::runtime
