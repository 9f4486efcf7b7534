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
      group->mayBePinned = true;
    }
  }
}

} // namespace

void device::adopt(Instance *instance, Tensor *tensor, int32_t ordinal) {
  Mirror *mirror =
      ordinal < 0 || Gpu::of(instance, ordinal) ? Mirror::of(instance, tensor) : nullptr;
  if (!mirror)
    return;
  mirror->current = mirror->shared = ordinal < 0 ? Side::Host : Side::Device;
  mirror->mayBePinned = true;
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
  if (instance->gpu)
    instance->gpu->finishUploads();
  if (mirror->shared == Side::Neither && !instance->failed)
    mirror->shared = side;
  return data;
}

void device::beginCall(Instance *instance, const Value *arguments, int64_t count) {
  Gpu *gpu = Gpu::of(instance);
  if (!gpu || !(gpu->guests = newSequence(instance, QUENCH_LIST, nullptr, 0)))
    return;
  ++gpu->epoch;
  bool onDevice = false;
  auto invite = [&](Tensor *tensor) {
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
  gpu->resultsStay = onDevice;
  for (int64_t slot = 0; slot < quench_model.stateSlots; ++slot)
    forTensors(instance->state[slot], invite);
  groupOverlaps(instance, gpu->guests);
}

void device::endCall(Instance *instance, Value result) {
  Gpu *gpu = instance->gpu;
  if (!gpu || !gpu->guests)
    return;
  // What was written before an error reaches the caller too.
  for (int64_t i = 0; i < gpu->guests->length; ++i) {
    Mirror *mirror = mirrorAt(gpu->guests, i), *group = mirror->group;
    (group ? group : mirror)->toHost(instance);
    mirror->isGuest = false;
    mirror->group = nullptr;
    if (group && (i + 1 == gpu->guests->length || mirrorAt(gpu->guests, i + 1)->group != group))
      group->destroy(instance);
  }
  if (!gpu->resultsStay)
    forTensors(result, [&](Tensor *tensor) { readable(instance, tensor); });
  gpu->finishUploads();
  release(instance, gpu->guests);
  gpu->guests = nullptr;
}

} // namespace quench::runtime
