// The answers to Device.h where all tensors live on the host.
#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime::device {

#ifdef __wasm__
const char kTarget[] = "wasm";
#else
const char kTarget[] = "cpu";
#endif

static void refuse(Instance *instance) {
  instance->fail("the model was not compiled for a GPU; use --target cuda");
}

void adopt(Instance *instance, Tensor *, int32_t ordinal) {
  if (ordinal >= 0)
    refuse(instance);
}
bool staysOffHost(Instance *, uint64_t) { return false; }
bool reserve(Instance *, Tensor *, size_t) { return false; }
bool isReserved(Tensor *) { return false; }
void forget(Instance *, Tensor *) {}

char *readable(Instance *, Tensor *tensor) { return tensor->data; }
char *onHost(Tensor *tensor) { return tensor->data; }
void filled(Instance *, Tensor *) {}
char *share(Instance *instance, Tensor *tensor, Side side) {
  if (side != Side::Host)
    refuse(instance);
  return tensor->data;
}
void *moveOut(Instance *, Tensor *, const QuenchDeviceAllocator &) { return nullptr; }

bool gather(Instance *, Tensor *, Tensor *, const Dimension *) { return false; }
void beginCall(Instance *, const Value *, int64_t) {}
void endCall(Instance *, Value) {}
void leave(Instance *) {}
QuenchGpuCounts countsOf(Instance *) { return {}; }
void releaseMemory(Instance *) {}
void close(Instance *) {}

} // namespace quench::runtime::device
