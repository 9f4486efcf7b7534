// An instance's use of one GPU: its memory, its copies and its launches, all on one stream.
#pragma once

#include "lib/Runtime/Gpu/Driver.h"
#include "lib/Runtime/Gpu/Grids.h"
#include "lib/Runtime/Instance.h"

namespace quench::runtime {

/// Memory on the GPU. Work is in one stream's order, so a freed block can be reused at once.
struct Block {
  Block *next;
  size_t sizeClass;
  cuda::Pointer memory;
};

struct Launch {
  const char *name; ///< Of a GpuImage.
  int64_t blocks, threads, sharedBytes;
  const void *parameters;
  size_t parameterBytes;
};

/// A function that gives false or null has failed the instance.
class Gpu {
public:
  /// The instance's GPU, opened if need be, and on the instance's present stream. A negative
  /// ordinal means any.
  static Gpu *of(Instance *instance, int32_t ordinal = -1);
  void close();

  Block *allocate(size_t bytes);
  void free(Block *block);
  void releaseMemory();

  /// The driver stages pageable memory at once. It reads pinned memory later, and so that must not
  /// change before `finishUploads`.
  bool upload(cuda::Pointer to, const void *from, size_t bytes, bool mayBePinned = false);
  bool finishUploads() { return !mayBeReading || wait(); }
  bool download(void *to, cuda::Pointer from, size_t bytes);
  bool wait();

  bool launch(const Launch &launch);

  bool hasWarpGroups() const;
  cuda::Pointer weights() const;
  cuda::Pointer scratch = 0;

  /// The owners that the caller can reach during this call.
  Sequence *guests = nullptr;
  bool resultsStay = false;
  /// Rises whenever memory on the GPU that the caller shares may have changed.
  int64_t epoch = 1;

private:
  struct Card;
  class Current;
  static constexpr int32_t kMostCards = 64;
  static Card cards[kMostCards];

  Gpu(Instance *instance, int32_t ordinal) : instance(instance), ordinal(ordinal) {}
  bool open();
  bool openCard();
  void closeCard();
  bool succeeded(cuda::Result result, const char *doing);
  cuda::Handle functionNamed(const char *name);
  bool followStream();
  void trim();

  Instance *instance;
  int32_t ordinal;
  Card *card = nullptr;
  cuda::Handle stream = nullptr;
  bool mayBeReading = false;
  Block *scratchBlock = nullptr, *kept[kSizeClasses] = {};
  size_t liveBytes = 0, peakBytes = 0, keptBytes = 0;
};

} // namespace quench::runtime
