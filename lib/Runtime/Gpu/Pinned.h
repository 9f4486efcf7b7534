// Pinned memory on the host, which copies and kernels may use at any time until they are waited
// for.
#pragma once

#include "lib/Runtime/Gpu/Card.h"

namespace quench::runtime {

struct Pinned {
  char *host;
  cuda::Pointer device;
};

/// Hands out the bytes of its chunks in turn. Its functions need the context.
class PinnedChunks {
public:
  /// Gives a null address if the last chunk has no room.
  Pinned take(size_t bytes);
  cuda::Result addChunk(size_t bytes);
  /// All of the last chunk is free again.
  void rewind() { used = 0; }
  void close();

private:
  struct alignas(16) Chunk {
    Chunk *before;
    size_t bytes;
    cuda::Pointer device;
  };

  Chunk *last = nullptr;
  size_t used = 0;
};

} // namespace quench::runtime
