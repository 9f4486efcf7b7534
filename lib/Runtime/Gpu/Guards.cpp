// The services that start a check on the GPU, and those that hold the host program back before an
// effect. dialects/rt/Transforms/GuardEffects.cpp places the latter.
#include "lib/Runtime/Gpu/Library/GpuCheck.h"
#include "lib/Runtime/Gpu/Mirror.h"
#include "lib/Runtime/Values/Strides.h"

namespace quench::runtime {
namespace {

GpuCheck checkOf(Tensor *tensor, int64_t low, int64_t end) {
  GpuCheck job{.low = low, .end = end, .width = elementBytes(tensor->dtype()), .count = 1};
  for (int32_t d = 0; d < tensor->rank(); ++d)
    if (auto [size, stride] = tensor->dimensions()[d]; size > 1 && stride != 0) {
      job.count *= job.sizes[job.rank] = size;
      job.strides[job.rank++] = stride;
    }
  return job;
}

bool passesOnHost(const GpuCheck &job) {
  for (int64_t i = 0; i < job.count; ++i)
    if (job.failsAt(i))
      return false;
  return true;
}

bool haveSameElements(Tensor *a, Tensor *b) {
  return a->data == b->data && a->detail == b->detail &&
         __builtin_memcmp(a->dimensions(), b->dimensions(), a->rank() * sizeof(Dimension)) == 0;
}

bool areSame(Value a, Value b) {
  return a.kind == b.kind && a.detail == b.detail &&
         (a.as.integer == b.as.integer ||
          (a.kind == QUENCH_TENSOR && haveSameElements(asTensor(a), asTensor(b))));
}

} // namespace

/// Takes the lowest value, the end of the range, the tensor, the message and its source lines.
QUENCH_SERVICE(check_range) {
  constexpr int64_t kMaxHostElements = 4096, kMaxBlocks = 1024;
  Tensor *tensor = asTensor(args[2]);
  if (isEmpty(tensor))
    return kNone;
  GpuCheck job = checkOf(tensor, args[0].as.integer, args[1].as.integer);
  job.elements = job.count <= kMaxHostElements ? upToDateOnHost(instance, tensor) : nullptr;
  if (job.low >= job.end || (job.elements && !passesOnHost(job)))
    instance->fail() << args[3];
  if (job.elements || instance->failed)
    return kNone;
  job.elements = reinterpret_cast<const char *>(onDevice(instance, tensor, /*writes=*/false));
  int64_t blocks = (job.count + GpuCheck::kThreads - 1) / GpuCheck::kThreads;
  if (!instance->failed)
    instance->gpu->check(job, blocks < kMaxBlocks ? blocks : kMaxBlocks, asString(args[3]),
                         asString(args[4])->bytes());
  return kNone;
}

QUENCH_SERVICE(await_checks) {
  instance->gpu->awaitChecks();
  return kNone;
}

/// For an attribute, takes its value and the next.
QUENCH_SERVICE(before_change) {
  if (instance->gpu->isCapturing() && !(count == 2 && areSame(args[0], args[1])))
    instance->gpu->refuseCapture("it assigns an attribute, or changes a container that outlives "
                                 "it; write to a tensor in place instead");
  instance->gpu->awaitChecks();
  return kNone;
}

QUENCH_SERVICE(before_draw) {
  if (instance->gpu->isCapturing())
    instance->gpu->refuseCapture("it draws random numbers, which each replay would repeat");
  return kNone;
}

/// Takes the place of `poll`.
QUENCH_SERVICE(poll_checks) {
  instance->watch.count(0);
  if (!instance->failIfCancelled() && instance->gpu && instance->gpu->checks.areDue())
    instance->gpu->awaitChecks();
  return kNone;
}

} // namespace quench::runtime
