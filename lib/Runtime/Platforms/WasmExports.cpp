// What the JavaScript loader needs beyond the C interface: to make room for its arguments.
#include "lib/Runtime/Core/Instance.h"

using namespace quench::runtime;

/// Makes a tensor of so many bytes, and gives their address, or null without memory.
extern "C" char *quench_buffer(Instance *instance, double bytes, Value *result) {
  Dimension all{static_cast<int64_t>(bytes), 1};
  Tensor *buffer = newTensor(instance, tensorDetail(QUENCH_U8, 1), &all);
  instance->failed = 0;
  *result = of(buffer);
  return buffer ? buffer->data : nullptr;
}

/// Has a tensor from make_tensor keep alive the buffer that it lies in.
extern "C" void quench_attach(const Value *tensor, const Value *buffer) {
  setOwner(nullptr, asTensor(*tensor), asTensor(*buffer)); // There is none to release.
}

/// Room for the loader to pass structures in.
extern "C" void *quench_scratch() {
  alignas(16) static char room[sizeof(QuenchTensor) + 4 * sizeof(Value)];
  return room;
}
