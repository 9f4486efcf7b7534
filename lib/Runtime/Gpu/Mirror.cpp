#include "lib/Runtime/Gpu/Mirror.h"

extern "C" const char quench_weights[];

namespace quench::runtime {

static bool isWeight(Tensor *tensor) { return ownerOf(tensor)->references < 0; }

Mirror *Mirror::make(Instance *instance, char *base, size_t bytes, size_t elementBytes) {
  // Both sides are aligned alike, as memory may start with narrow elements and hold wide ones. But
  // a GPU cannot load a misaligned element, which NumPy allows.
  size_t skew = reinterpret_cast<uintptr_t>(base) % 16 / elementBytes * elementBytes;
  void *memory = instance->heap.allocate(sizeof(Mirror));
  if (!memory)
    instance->failForMemory();
  return memory ? new (memory) Mirror{base, bytes, elementBytes, skew, base} : nullptr;
}

Mirror *Mirror::of(Instance *instance, Tensor *tensor) {
  Tensor *owner = ownerOf(tensor);
  if (!owner->mirror) {
    Span span(owner);
    owner->mirror = make(instance, owner->data + span.begin, span.end - span.begin,
                         runtime::elementBytes(owner->dtype()));
  }
  return owner->mirror && owner->mirror->group ? owner->mirror->group : owner->mirror;
}

void Mirror::destroy(Instance *instance) {
  if (block)
    instance->gpu->free(block);
  if (host != base)
    instance->heap.free(host);
  instance->heap.free(baseline);
  instance->heap.free(this);
}

/// Also brings the GPU's side up to date.
bool Mirror::takeBaseline(Instance *instance) {
  if (!baseline && !(baseline = static_cast<char *>(instance->heap.allocate(2 * bytes)))) {
    instance->failForMemory();
    return false;
  }
  if (current != Side::Host)
    return instance->gpu->download(baseline, device, bytes);
  __builtin_memcpy(baseline, host, bytes);
  return instance->gpu->upload(device, baseline, bytes);
}

template <size_t Width>
static void copyChanges(char *target, const char *before, const char *after, size_t bytes) {
  for (size_t i = 0; i < bytes; i += Width)
    if (__builtin_memcmp(before + i, after + i, Width) != 0)
      __builtin_memcpy(target + i, after + i, Width);
}

bool Mirror::mergeWrites(Instance *instance) {
  if (!instance->gpu->download(baseline + bytes, device, bytes))
    return false;
  using Copy = void(char *, const char *, const char *, size_t);
  constexpr Copy *byWidth[] = {copyChanges<1>, copyChanges<2>, copyChanges<4>, copyChanges<8>,
                               copyChanges<16>};
  byWidth[__builtin_ctzll(elementBytes)](host, baseline, baseline + bytes, bytes);
  instance->heap.free(baseline);
  baseline = nullptr;
  return true;
}

bool Mirror::toHost(Instance *instance) {
  if (isOnHost(instance->gpu) || bytes == 0)
    return true;
  if (!host && !(host = static_cast<char *>(instance->heap.allocate(bytes)))) {
    instance->failForMemory();
    return false;
  }
  if (!(baseline ? mergeWrites(instance) : instance->gpu->download(host, device, bytes)))
    return false;
  current = Side::Neither;
  hostEpoch = instance->gpu->epoch;
  return true;
}

bool Mirror::toDevice(Instance *instance, bool writes) {
  Gpu *gpu = Gpu::of(instance);
  if (!gpu)
    return false;
  if (!device && bytes > 0) {
    if (block = gpu->allocate(bytes + skew); !block)
      return false;
    device = block->memory + skew;
  }
  if (writes && shared == Side::Host && current != Side::Device && bytes > 0) {
    if (!takeBaseline(instance))
      return false;
  } else if (current == Side::Host && bytes > 0 && !gpu->upload(device, host, bytes, mayBePinned)) {
    return false;
  }
  if (writes) {
    singles = 0;
    gpu->epoch += shared == Side::Device;
  }
  current = writes || current == Side::Device ? Side::Device : Side::Neither;
  return true;
}

cuda::Pointer onDevice(Instance *instance, Tensor *tensor, bool writes) {
  if (isWeight(tensor))
    return instance->gpu->weights() + (tensor->data - quench_weights);
  Mirror *mirror = Mirror::of(instance, tensor);
  if (!mirror || !mirror->toDevice(instance, writes))
    return 0;
  return mirror->device + (tensor->data - mirror->base);
}

/// One element of a large tensor crosses alone. A loop over its elements soon takes them all.
static bool crossesAlone(Instance *instance, Mirror *mirror) {
  constexpr size_t kSmall = 16 << 10;
  constexpr int32_t kMostSingles = 4;
  return !mirror->isOnHost(instance->gpu) && mirror->bytes > kSmall &&
         mirror->singles++ < kMostSingles;
}

/// Gives where the element at this address of the tensor can be read. `room` may be used for it.
extern "C" const void *quench_rt_read(Instance *instance, Tensor *tensor, char *element,
                                      void *room) {
  if (isWeight(tensor))
    return element;
  Mirror *mirror = Mirror::of(instance, tensor);
  if (mirror && crossesAlone(instance, mirror))
    instance->gpu->download(room, mirror->device + (element - mirror->base),
                            elementBytes(tensor->dtype()));
  else if (mirror && mirror->toHost(instance))
    return mirror->host + (element - mirror->base);
  return room;
}

extern "C" void quench_rt_write(Instance *instance, Tensor *tensor, char *element, void *value) {
  Mirror *mirror = Mirror::of(instance, tensor);
  if (!mirror)
    return;
  int64_t offset = element - mirror->base, bytes = elementBytes(tensor->dtype());
  bool isShared = mirror->shared == Side::Device;
  if (isShared || crossesAlone(instance, mirror)) {
    instance->gpu->epoch += isShared;
    instance->gpu->upload(mirror->device + offset, value, bytes);
  } else if (mirror->toHost(instance) && (!mirror->mayBePinned || instance->gpu->finishUploads())) {
    __builtin_memcpy(mirror->host + offset, value, bytes);
    mirror->current = Side::Host;
  }
}

void device::forget(Instance *instance, Tensor *owner) { owner->mirror->destroy(instance); }

char *device::readable(Instance *instance, Tensor *tensor) {
  if (isWeight(tensor))
    return tensor->data;
  Mirror *mirror = Mirror::of(instance, tensor);
  // Between calls, the caller may write to the GPU's side at any time.
  if (mirror && mirror->shared == Side::Device && !instance->gpu->guests)
    mirror->hostEpoch = 0;
  return mirror && mirror->toHost(instance) ? mirror->host + (tensor->data - mirror->base)
                                            : nullptr;
}

char *device::onHost(Tensor *tensor) {
  Mirror *mirror = ownerOf(tensor)->mirror;
  return mirror && mirror->host ? mirror->host + (tensor->data - mirror->base) : tensor->data;
}

void device::filled(Instance *instance, Tensor *owner) {
  if (Mirror *mirror = Mirror::of(instance, owner))
    mirror->current = Side::Host;
}

void device::releaseMemory(Instance *instance) {
  if (instance->gpu)
    instance->gpu->releaseMemory();
}

void device::close(Instance *instance) {
  if (instance->gpu)
    instance->gpu->close();
}

} // namespace quench::runtime
