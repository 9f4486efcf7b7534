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
  else if (shared == Side::Device) // The caller frees it in the stream's order.
    instance->gpu->flush();
  if (ownsPages)
    instance->heap.unreserve(base, bytes);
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

bool Mirror::prepareHost(Instance *instance) {
  if (!host)
    host = static_cast<char *>(instance->heap.allocate(bytes));
  if (!isCommitted)
    isCommitted = platform::commit(base, bytes);
  if (!host || !isCommitted)
    instance->fail() << "out of memory: cannot allocate " << static_cast<int64_t>(bytes)
                     << " bytes on the host";
  return host && isCommitted;
}

bool Mirror::toHost(Instance *instance, bool waits) {
  if (bytes == 0 || (isCommitted && isOnHost(instance->gpu)))
    return true;
  if (!prepareHost(instance))
    return false;
  if (isOnHost(instance->gpu))
    return true;
  Gpu *gpu = Gpu::of(instance);
  if (!gpu || !(baseline ? mergeWrites(instance)
                : waits  ? gpu->download(host, device, bytes)
                         : gpu->startDownload(host, device, bytes)))
    return false;
  current = Side::Neither;
  hostEpoch = gpu->epoch;
  return true;
}

bool Mirror::allocateBlock(Gpu *gpu) {
  if (!device && bytes > 0 && (block = gpu->allocate(bytes + skew)))
    device = block->memory + skew;
  return device || bytes == 0;
}

bool Mirror::shareWithCapture(Instance *instance) {
  Gpu *gpu = instance->gpu;
  if (bytes == 0 || shared == Side::Host)
    return true;
  if (!allocateBlock(gpu) ||
      (current == Side::Host && !gpu->uploadBeforeCapture(device, host, bytes)))
    return false;
  if (block)
    block->isReserved = true;
  current = shared = Side::Device;
  return true;
}

bool Mirror::toDevice(Instance *instance, bool writes) {
  Gpu *gpu = Gpu::of(instance);
  if (!gpu)
    return false;
  if (gpu->isCapturing() && shared == Side::Host && bytes > 0)
    return gpu->refuseCapture("a kernel needs a tensor from the caller's memory on the host");
  if (gpu->isCapturing() && writes && !gpu->guests)
    return gpu->refuseCapture("the state must be set up first; call the model once before");
  if (!allocateBlock(gpu))
    return false;
  if (writes && shared == Side::Host && current != Side::Device && bytes > 0) {
    if (!takeBaseline(instance))
      return false;
  } else if (current == Side::Host && bytes > 0 && !gpu->upload(device, host, bytes)) {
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

const char *upToDateOnHost(Instance *instance, Tensor *tensor) {
  Mirror *mirror = isWeight(tensor) ? nullptr : Mirror::of(instance, tensor);
  if (!mirror)
    return isWeight(tensor) ? tensor->data : nullptr;
  return mirror->isCommitted && mirror->isOnHost(instance->gpu)
             ? mirror->host + (tensor->data - mirror->base)
             : nullptr;
}

/// One element of a large tensor crosses alone. A loop over its elements soon takes them all.
static bool crossesAlone(Instance *instance, Mirror *mirror) {
  constexpr size_t kSmall = 16 << 10;
  constexpr int32_t kMaxSingles = 4;
  bool isOnHost = mirror->isCommitted && mirror->isOnHost(instance->gpu);
  return !isOnHost && mirror->bytes > kSmall && mirror->singles++ < kMaxSingles;
}

/// Gives where the element at this address of the tensor can be read. `room` may be used for it.
extern "C" const void *quench_rt_read(Instance *instance, Tensor *tensor, char *element,
                                      void *room) {
  if (isWeight(tensor))
    return element;
  Mirror *mirror = Mirror::of(instance, tensor);
  if (mirror && mirror->device && crossesAlone(instance, mirror) && Gpu::of(instance))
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
    int32_t singles = mirror->singles;
    if (mirror->toDevice(instance, /*writes=*/true))
      instance->gpu->upload(mirror->device + offset, value, bytes);
    mirror->singles = singles;
  } else if (mirror->toHost(instance)) {
    __builtin_memcpy(mirror->host + offset, value, bytes);
    mirror->current = Side::Host;
  }
}

bool device::staysOffHost(Instance *instance, uint64_t bytes) {
  constexpr uint64_t kMinReservedBytes = 256 << 20;
  return bytes >= kMinReservedBytes && !instance->heap.source.isCallers();
}

bool device::reserve(Instance *instance, Tensor *owner, size_t bytes) {
  auto *base = static_cast<char *>(instance->heap.reserve(bytes));
  if (!base) {
    instance->fail() << "out of memory: cannot allocate " << static_cast<int64_t>(bytes)
                     << " bytes";
    return false;
  }
  if (owner->mirror = Mirror::make(instance, base, bytes, elementBytes(owner->dtype()));
      !owner->mirror) {
    instance->heap.unreserve(base, bytes);
    return false;
  }
  owner->data = base;
  owner->mirror->ownsPages = true;
  owner->mirror->isCommitted = false;
  return true;
}

bool device::isReserved(Tensor *owner) {
  return owner->mirror && owner->mirror->ownsPages && owner->data == owner->mirror->base;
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

void device::leave(Instance *instance) {
  if (instance->gpu)
    instance->gpu->leave();
}

QuenchGpuCounts device::countsOf(Instance *instance) {
  return instance->gpu ? instance->gpu->counts : QuenchGpuCounts{};
}

void device::close(Instance *instance) {
  if (instance->gpu)
    instance->gpu->close();
}

} // namespace quench::runtime
