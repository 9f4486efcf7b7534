// An instance's use of one GPU: its memory, its copies and its launches, all in one order.
//
// Gpu.cpp has its life and its streams, Queue.cpp its launches and waits, and Copies.cpp its
// copies.
#pragma once

#include "lib/Abi/Grids.h"
#include "lib/Runtime/Gpu/Blocks.h"
#include "lib/Runtime/Gpu/Checks.h"
#include "lib/Runtime/Gpu/Graphs.h"
#include "lib/Runtime/Gpu/Timings.h"

namespace quench {
struct GpuCheck;
} // namespace quench

namespace quench::runtime {

struct Launch {
  const char *name; ///< Of a GpuImage.
  int64_t blocks, threads, sharedBytes;
  const void *parameters;
  size_t parameterBytes;
};

/// A function that gives false or null has failed the instance. One that waits may also fail it for
/// an earlier check, and then still does its own work.
class Gpu {
public:
  /// The instance's GPU, opened if need be. A negative ordinal means any.
  static Gpu *opened(Instance *instance, int32_t ordinal = -1);
  /// The same, with its context current and on the instance's present stream, until `leave`. All
  /// work needs that.
  static Gpu *of(Instance *instance);
  /// Before control goes back to the caller.
  void leave();
  void close();

  Block *allocate(size_t bytes);
  void free(Block *block);
  void releaseMemory();

  /// The host's memory may change as soon as this returns.
  bool upload(cuda::Pointer to, const void *from, size_t bytes);
  /// The bytes have arrived after the next wait.
  bool startDownload(void *to, cuda::Pointer from, size_t bytes);
  bool finishDownloads() { return !isDownloading || wait(); }
  bool download(void *to, cuda::Pointer from, size_t bytes) {
    return startDownload(to, from, bytes) && wait();
  }
  bool copy(cuda::Pointer to, cuda::Pointer from, size_t bytes);

  /// Only queues it. Copies, waits and a full queue all flush that.
  bool launch(const Launch &launch);
  bool flush();
  bool wait();

  void check(GpuCheck &job, int64_t blocks, String *message, const char *where);
  /// Waits only as far as the last check, and only if one is pending.
  void awaitChecks();

  /// Around the launches that the observer takes as one.
  void startTiming();
  void stopTiming(const QuenchLaunch &launch);

  /// Whether the caller is capturing the stream into a graph. No work then runs.
  bool isCapturing() const { return blocks.isCapturing; }
  bool refuseCapture(const char *reason);
  /// Uploads now what captured work will need, and is no part of that work.
  bool uploadBeforeCapture(cuda::Pointer to, const void *from, size_t bytes);

  bool hasWarpGroups() const { return card->hasWarpGroups; }
  cuda::Pointer weights() const { return card->weights; }
  cuda::Pointer scratch = 0;

  Blocks blocks;
  Checks checks;
  Timings timings;
  QuenchGpuCounts counts{};

  /// The owners that the caller can reach during this call.
  Sequence *guests = nullptr;
  bool resultsStay = false;
  /// Whether the caller has the address of a block, and so may have work of its own on that.
  bool hasSharedBlocks = false;
  /// Rises whenever memory on the GPU that the caller shares may have changed.
  int64_t epoch = 1;

private:
  static constexpr int32_t kMaxQueued = 32, kMaxDownloads = 16;
  static constexpr size_t kMaxParameterBytes = 4096, kStagingBytes = 1 << 20;

  Gpu(Instance *instance, Card *card, int32_t ordinal)
      : blocks(instance), checks(instance), timings(instance), instance(instance), card(card),
        ordinal(ordinal), graphs(instance->heap.source) {}
  bool open();
  bool enter();
  bool takeScratch(Block *&block);
  void trim();
  void waitUntilIdle();
  /// Notes that the stream has been given more work.
  bool submitted(cuda::Result result, const char *doing);
  bool submit(int32_t first, int32_t end);
  Pinned keepForCapture(const void *from, size_t bytes);

  Instance *instance;
  Card *card;
  int32_t ordinal;
  ContextUse contextUse;
  Block *scratchBlock = nullptr;

  cuda::Handle stream = nullptr;
  /// Events behind all work so far, and behind the last check that has been submitted.
  cuda::Handle done = nullptr, checked = nullptr;
  bool isBusy = false, hasNewWork = false;

  Graphs graphs;
  QueuedLaunch queue[kMaxQueued];
  int32_t queued = 0, queuedToCheck = 0; ///< All, and those up to the last check among them.
  alignas(16) char parameters[2 * kMaxParameterBytes];
  size_t parameterBytes = 0;

  PinnedChunks staging, lasting; ///< Used until the next wait, and until the instance ends.
  struct Download {
    void *to;
    const char *staged;
    size_t bytes;
  } downloads[kMaxDownloads];
  int32_t downloadCount = 0;
  bool isDownloading = false;

  /// The latest, which later calls may continue.
  struct {
    uint64_t number;
    cuda::Handle stream;
    Block *scratchBlock;
  } capture{};
};

} // namespace quench::runtime
