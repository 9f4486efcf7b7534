// Keeps the memory that the caller can reach in step with its mirror, from one call to the next.
#include "lib/Runtime/Gpu/Mirror.h"

namespace quench::runtime {
namespace {

template <typename Visit>
void forTensors(Value value, const Visit &visit) {
  if (value.kind == QUENCH_TENSOR)
    visit(asTensor(value));
  else if (isObject(value) && value.kind != QUENCH_STRING)
    for (int64_t i = 0; i < asSequence(value)->length; ++i)
      forTensors(asSequence(value)->items[i], visit);
}

Mirror *mirrorAt(Sequence *guests, int64_t index) { return asTensor(guests->items[index])->mirror; }

/// Shell's sort.
void sortByAddress(Sequence *guests) {
  for (int64_t gap = guests->length / 2; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11)
    for (int64_t i = gap; i < guests->length; ++i)
      for (int64_t j = i; j >= gap && mirrorAt(guests, j - gap)->base > mirrorAt(guests, j)->base;
           j -= gap) {
        Value moved = guests->items[j];
        guests->items[j] = guests->items[j - gap];
        guests->items[j - gap] = moved;
      }
}

/// Tensors that overlap on the host must do so on the GPU too.
void groupOverlaps(Instance *instance, Sequence *guests) {
  sortByAddress(guests);
  for (int64_t first = 0, next = 1; first < guests->length; first = next++) {
    char *base = mirrorAt(guests, first)->base, *end = base + mirrorAt(guests, first)->bytes;
    for (; next < guests->length && mirrorAt(guests, next)->base < end; ++next)
      if (Mirror *mirror = mirrorAt(guests, next); mirror->base + mirror->bytes > end)
        end = mirror->base + mirror->bytes;
    // The widest element that all the members are made of.
    size_t widths = 0;
    for (int64_t i = first; i < next; ++i)
      widths |= mirrorAt(guests, i)->elementBytes | (mirrorAt(guests, i)->base - base);
    Mirror *group = next - first > 1 ? Mirror::make(instance, base, end - base, 1) : nullptr;
    for (int64_t i = first; group && i < next; ++i) {
      mirrorAt(guests, i)->group = group;
      group->current = group->shared = Side::Host;
      group->elementBytes = widths & -widths;
    }
  }
}

} // namespace

void device::adopt(Instance *instance, Tensor *tensor, int32_t ordinal) {
  Mirror *mirror =
      ordinal < 0 || Gpu::opened(instance, ordinal) ? Mirror::of(instance, tensor) : nullptr;
  if (!mirror)
    return;
  mirror->current = mirror->shared = ordinal < 0 ? Side::Host : Side::Device;
  if (ordinal >= 0) {
    mirror->device = reinterpret_cast<cuda::Pointer>(mirror->base);
    mirror->host = nullptr;
  }
}

char *device::share(Instance *instance, Tensor *tensor, Side side) {
  Mirror *mirror = Mirror::of(instance, tensor);
  if (!mirror)
    return nullptr;
  // What is shared already stays so on its own side, and the other side is only a copy.
  char *data = side == Side::Host
                   ? readable(instance, tensor)
                   : reinterpret_cast<char *>(onDevice(instance, tensor, /*writes=*/false));
  if (instance->failed)
    return nullptr;
  if (mirror->shared == Side::Neither)
    mirror->shared = side;
  if (side == Side::Device && mirror->block && !mirror->block->done)
    instance->gpu->hasSharedBlocks = true;
  return data;
}

void *device::moveOut(Instance *instance, Tensor *tensor, const QuenchDeviceAllocator &allocator) {
  Mirror *mirror = Mirror::of(instance, tensor);
  if (!mirror || (mirror->shared == Side::Device && !mirror->block) ||
      !mirror->toDevice(instance, /*writes=*/false) || !mirror->block)
    return nullptr;
  if (mirror->block->done || mirror->shared == Side::Device)
    return mirror->block->done == allocator.deallocate ? mirror->block->context : nullptr;
  Gpu *gpu = instance->gpu;
  void *memory = nullptr;
  void *owner = allocator.allocate(allocator.allocator, mirror->skew + mirror->bytes, &memory);
  if (!owner) {
    instance->fail("out of GPU memory while allocating a result");
    return nullptr;
  }
  Block *block =
      gpu->blocks.adopt(reinterpret_cast<cuda::Pointer>(memory), allocator.deallocate, owner);
  if (!block || !gpu->copy(block->memory + mirror->skew, mirror->device, mirror->bytes)) {
    block ? gpu->free(block) : allocator.deallocate(owner);
    return nullptr;
  }
  gpu->free(mirror->block);
  mirror->block = block;
  mirror->device = block->memory + mirror->skew;
  return owner;
}

void device::beginCall(Instance *instance, const Value *arguments, int64_t count) {
  Gpu *gpu = Gpu::of(instance);
  if (!gpu || !(gpu->guests = newSequence(instance, QUENCH_LIST, nullptr, 0)))
    return;
  ++gpu->epoch;
  bool onDevice = false;
  auto invite = [&](Tensor *tensor) {
    if (gpu->isCapturing() && ownerOf(tensor)->references >= 0 && !instance->failed)
      if (Mirror *mirror = Mirror::of(instance, tensor))
        mirror->shareWithCapture(instance);
    Mirror *mirror = ownerOf(tensor)->mirror;
    onDevice |= mirror && mirror->shared == Side::Device;
    if (mirror && mirror->shared == Side::Host && !mirror->isGuest &&
        append(instance, gpu->guests, of(ownerOf(tensor)))) {
      mirror->isGuest = true;
      mirror->current = Side::Host;
    }
  };
  for (int64_t i = 0; i < count; ++i)
    forTensors(arguments[i], invite);
  gpu->resultsStay = onDevice || gpu->isCapturing();
  for (int64_t slot = 0; slot < quench_model.stateSlots; ++slot)
    forTensors(instance->state[slot], invite);
  groupOverlaps(instance, gpu->guests);
}

void device::endCall(Instance *instance, Value result) {
  Gpu *gpu = instance->gpu;
  if (!gpu || !gpu->guests)
    return;
  if (!gpu->resultsStay && !instance->failed)
    forTensors(result, [&](Tensor *tensor) {
      if (Mirror *mirror = ownerOf(tensor)->mirror; mirror && !mirror->group && !instance->failed)
        mirror->toHost(instance, /*waits=*/false);
    });
  // What was written before an error reaches the caller too.
  for (int64_t i = 0; i < gpu->guests->length; ++i) {
    Mirror *mirror = mirrorAt(gpu->guests, i), *group = mirror->group;
    (group ? group : mirror)->toHost(instance);
    mirror->isGuest = false;
    mirror->group = nullptr;
    if (group && (i + 1 == gpu->guests->length || mirrorAt(gpu->guests, i + 1)->group != group))
      group->destroy(instance);
  }
  gpu->finishDownloads();
  gpu->flush();
  gpu->awaitChecks();
  gpu->checks.endCall();
  release(instance, gpu->guests);
  gpu->guests = nullptr;
}

} // namespace quench::runtime
