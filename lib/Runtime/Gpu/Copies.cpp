// Copies between the host and the GPU. The driver may use any memory until the copy is waited for,
// so small copies go through pinned memory of the instance's own, and large ones are waited for.
#include "lib/Runtime/Gpu/Gpu.h"

namespace quench::runtime {

/// Each replay reads these bytes again.
Pinned Gpu::keepForCapture(const void *from, size_t bytes) {
  constexpr size_t kMinChunkBytes = 64 << 10;
  Pinned kept = lasting.take(bytes);
  if (!kept.host &&
      succeeded(instance, lasting.addChunk(bytes < kMinChunkBytes ? kMinChunkBytes : bytes),
                "copying to it"))
    kept = lasting.take(bytes);
  if (kept.host)
    __builtin_memcpy(kept.host, from, bytes);
  return kept;
}

bool Gpu::upload(cuda::Pointer to, const void *from, size_t bytes) {
  char *staged = (isCapturing() ? keepForCapture(from, bytes) : staging.take(bytes)).host;
  if (!flush() || (isCapturing() && !staged))
    return false;
  if (staged && !isCapturing())
    __builtin_memcpy(staged, from, bytes);
  ++counts.copies;
  return submitted(driver.upload(to, staged ? staged : from, bytes, stream), "copying to it") &&
         (staged || wait());
}

bool Gpu::uploadBeforeCapture(cuda::Pointer to, const void *from, size_t bytes) {
  ++counts.copies;
  return succeeded(instance, uploadAside(to, from, bytes, isBusy ? done : nullptr),
                   "copying to it");
}

bool Gpu::startDownload(void *to, cuda::Pointer from, size_t bytes) {
  if (isCapturing())
    return wait();
  queuedToCheck = 0; // The wait that follows is for the checks too.
  bool isFlushed = flush();
  char *staged = downloadCount < kMaxDownloads ? staging.take(bytes).host : nullptr;
  ++counts.copies;
  if (!isFlushed ||
      !submitted(driver.download(staged ? staged : to, from, bytes, stream), "copying from it")) {
    wait();
    return false;
  }
  if (staged)
    downloads[downloadCount++] = {to, staged, bytes};
  return isDownloading = true;
}

bool Gpu::copy(cuda::Pointer to, cuda::Pointer from, size_t bytes) {
  ++counts.copies;
  return flush() && submitted(driver.copy(to, from, bytes, stream), "copying on it");
}

} // namespace quench::runtime
