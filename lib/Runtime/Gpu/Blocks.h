// An instance's memory on the GPU. Work is in one stream's order, so a freed block is reused at
// once.
#pragma once

#include "lib/Runtime/Gpu/Card.h"

namespace quench::runtime {

struct Block {
  cuda::Pointer memory;
  size_t sizeClass;
  /// Of the free blocks of a size, the oldest is taken first. So equal runs of launches get equal
  /// addresses, and their graphs need no update.
  uint64_t birth;
  Block *left, *right;  ///< In the skew heap of its size.
  bool isReserved;      ///< A graph that the caller has captured uses it.
  void (*done)(void *); ///< Set if the memory is the caller's.
  void *context;
};

/// The functions that reach the driver need the context.
class Blocks {
public:
  explicit Blocks(Instance *instance) : instance(instance) {}

  /// Null if none of this size is free.
  Block *reuse(size_t bytes);
  cuda::Result create(size_t bytes, Block **block);
  /// Null after failing the instance.
  Block *adopt(cuda::Pointer memory, void (*done)(void *), void *context);
  void free(Block *block);

  /// A captured graph may run at any time, so its blocks are shared with no other work.
  void beginCapture();
  bool isCapturing = false;

  bool keepsAny() const { return keptBytes > 0; }
  bool keepsTooMuch() const;
  /// No work may be using the free blocks. The second also ends the reservations.
  void trim();
  void close();
  void forgetPeak() { peakBytes = liveBytes; }

private:
  void count(const Block *taken);
  void destroy(Block *block);
  void destroyAll(Block *&heap);

  Instance *instance;
  Block *kept[kSizeClasses] = {}, *keptForCapture[kSizeClasses] = {}, *retired = nullptr;
  uint64_t births = 0, firstOfCapture = 0;
  size_t liveBytes = 0, peakBytes = 0, keptBytes = 0;
};

} // namespace quench::runtime
