#include "lib/Runtime/Gpu/Services/DeviceCall.h"

#include "lib/Runtime/Gpu/Mirror.h"
#include "lib/Runtime/Values/Strides.h"

namespace quench::runtime {

DeviceCall::DeviceCall(Instance *instance, const Value *arguments, int64_t count)
    : result(asTensor(arguments[0])), instance(instance), next(arguments + 1),
      where(asString(arguments[count - 1])->bytes()),
      gpu(isEmpty(result) ? nullptr : Gpu::of(instance)) {}

DeviceCall::~DeviceCall() {
  if (block)
    gpu->free(block);
  if (isTimed)
    gpu->stopTiming({where, operations, operations ? 0 : bytes});
}

char *DeviceCall::addressOf(Tensor *tensor) {
  Span span(tensor);
  bytes += span.end - span.begin;
  return reinterpret_cast<char *>(hasWork() ? onDevice(instance, tensor, tensor == result) : 0);
}

char *DeviceCall::workspace(int64_t bytes) {
  auto first = static_cast<int64_t>(kScratchCounters * sizeof(uint32_t));
  if (bytes <= kScratchBytes - first)
    return reinterpret_cast<char *>(gpu->scratch + first);
  block = hasWork() ? gpu->allocate(bytes) : nullptr;
  return reinterpret_cast<char *>(block ? block->memory : 0);
}

void DeviceCall::launch(const Launch &launch) {
  if (hasWork() && launch.blocks > INT32_MAX)
    instance->fail("a tensor has too many rows for a GPU");
  if (hasWork() && instance->observer && !isTimed) {
    isTimed = true;
    gpu->startTiming();
  }
  if (hasWork())
    gpu->launch(launch);
}

} // namespace quench::runtime
