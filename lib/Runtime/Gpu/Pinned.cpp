#include "lib/Runtime/Gpu/Pinned.h"

namespace quench::runtime {

Pinned PinnedChunks::take(size_t bytes) {
  constexpr size_t kAlignment = 16;
  size_t start = (used + kAlignment - 1) / kAlignment * kAlignment;
  if (!last || start + bytes > last->bytes)
    return {};
  used = start + bytes;
  return {reinterpret_cast<char *>(last + 1) + start, last->device + sizeof(Chunk) + start};
}

cuda::Result PinnedChunks::addChunk(size_t bytes) {
  void *memory = nullptr;
  if (cuda::Result result =
          driver.allocatePinned(&memory, sizeof(Chunk) + bytes, cuda::kMappedMemory))
    return result;
  last = new (memory) Chunk{last, bytes};
  used = 0;
  return driver.mappedAddress(&last->device, memory, 0);
}

void PinnedChunks::close() {
  while (Chunk *chunk = last) {
    last = chunk->before;
    driver.freePinned(chunk);
  }
}

} // namespace quench::runtime
