// Gathers an instance's launches into runs for Graphs, and waits for them.
#include "lib/Runtime/Gpu/Gpu.h"
#include "lib/Runtime/Gpu/Library/GpuCheck.h"

namespace quench::runtime {

bool Gpu::submitted(cuda::Result result, const char *doing) {
  if (!isCapturing())
    isBusy = hasNewWork = true;
  return succeeded(instance, result, doing);
}

bool Gpu::launch(const Launch &launch) {
  cuda::Handle function = card->functionNamed(instance, launch.name);
  if (!function)
    return false;
  if (launch.parameterBytes > kMaxParameterBytes || launch.blocks > INT32_MAX)
    return succeeded(instance, cuda::InvalidValue, "starting a kernel");
  char *room = parameters + parameterBytes;
  __builtin_memcpy(room, launch.parameters, launch.parameterBytes);
  parameterBytes += (launch.parameterBytes + 15) / 16 * 16;
  queue[queued++] = {function,
                     static_cast<uint32_t>(launch.blocks),
                     static_cast<uint32_t>(launch.threads),
                     static_cast<uint32_t>(launch.sharedBytes),
                     launch.parameterBytes,
                     room};
  ++counts.launches;
  return (queued < kMaxQueued && parameterBytes + kMaxParameterBytes <= sizeof parameters) ||
         flush();
}

bool Gpu::submit(int32_t first, int32_t end) {
  return first == end || submitted(isCapturing() || instance->observer
                                       ? launchEach(queue + first, end - first, stream)
                                       : graphs.launch(queue + first, end - first, stream),
                                   "starting a kernel");
}

bool Gpu::flush() {
  int32_t middle = queuedToCheck, end = queued;
  queued = queuedToCheck = 0;
  parameterBytes = 0;
  bool isSubmitted = submit(0, middle);
  if (middle > 0)
    isSubmitted &= succeeded(instance, driver.record(checked, stream), "running kernels");
  return isSubmitted && submit(middle, end);
}

bool Gpu::wait() {
  if (isCapturing())
    return refuseCapture("the host needs a value from the GPU here");
  queuedToCheck = 0;
  bool hasEnded = flush();
  hasEnded &= succeeded(instance, driver.wait(stream), "running kernels");
  ++counts.waits;
  isBusy = hasNewWork = isDownloading = false;
  graphs.restart();
  timings.report();
  for (int32_t i = 0; hasEnded && i < downloadCount; ++i)
    __builtin_memcpy(downloads[i].to, downloads[i].staged, downloads[i].bytes);
  downloadCount = 0;
  staging.rewind();
  checks.conclude();
  return hasEnded;
}

/// A replay has no call that could fail, so a captured check is an assertion, as PyTorch's are.
void Gpu::check(GpuCheck &job, int64_t blockCount, String *message, const char *where) {
  if (checks.areFull())
    awaitChecks();
  if (!card->functionNamed(instance, GpuCheck::kName) || instance->failed)
    return;
  if (isCapturing()) {
    Text text(instance);
    text << runtime::of(message) << where;
    if (text.checkWhole())
      job.message = reinterpret_cast<char *>(keepForCapture(text.data(), text.size() + 1).device);
  } else {
    job.flag = reinterpret_cast<char *>(checks.add(message, where));
    queuedToCheck = queued + 1;
  }
  if (!instance->failed)
    launch({GpuCheck::kName, blockCount, GpuCheck::kThreads, 0, &job, sizeof job});
}

void Gpu::awaitChecks() {
  if (!checks.arePending())
    return;
  if (queuedToCheck > 0)
    flush();
  succeeded(instance, driver.waitForEvent(checked), "running kernels");
  ++counts.waits;
  checks.conclude();
}

void Gpu::startTiming() {
  if (!isCapturing() && (timings.areFull() ? wait() : flush()))
    timings.start(stream);
}

void Gpu::stopTiming(const QuenchLaunch &launch) {
  if (!isCapturing() && !instance->failed && flush())
    timings.stop(stream, launch);
}

} // namespace quench::runtime
