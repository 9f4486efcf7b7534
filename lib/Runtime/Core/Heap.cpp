#include "lib/Runtime/Core/Heap.h"

namespace quench::runtime {

/// A block of this size comes from the arena, and has its size in place of a class.
constexpr size_t kLargeBytes = 32 << 10;
/// Less than this is not worth the system calls and the page faults of giving it back.
constexpr size_t kMinExcessBytes = size_t{16} << 20;

void Heap::count(size_t bytes) {
  liveBytes += bytes;
  callPeakBytes = liveBytes > callPeakBytes ? liveBytes : callPeakBytes;
  peakBytes = liveBytes > peakBytes ? liveBytes : peakBytes;
}

void *Heap::allocate(uint64_t bytes) {
  // With 32-bit addresses, this also keeps every index below 2^31.
  if (bytes > SIZE_MAX / 2 - kLargeBytes)
    return nullptr;
  if (bytes >= kLargeBytes && !kSanitized && !source.isCallers()) {
    size_t rounded = (sizeof(Block) + bytes + Arena::kGrain - 1) / Arena::kGrain * Arena::kGrain;
    void *memory = arena.allocate(rounded);
    count(memory ? rounded : 0);
    return memory ? new (memory) Block{nullptr, rounded} + 1 : nullptr;
  }
  size_t sizeClass = classOf(bytes), rounded = bytesOf(sizeClass);
  Block *block = kept[sizeClass];
  if (block) {
    kept[sizeClass] = block->next;
    keptBytes -= rounded;
  } else {
    // Sizes that drift from call to call would otherwise leave blocks behind in every class.
    constexpr size_t kAlwaysKept = size_t{32} << 20;
    if (keptBytes > 2 * peakBytes + kAlwaysKept)
      trim();
    block = static_cast<Block *>(source.allocate(sizeof(Block) + (kSanitized ? bytes : rounded)));
    if (!block && keptBytes == 0)
      return nullptr;
    if (!block) { // The source may be a fixed budget, which blocks of other sizes have used up.
      trim();
      return allocate(bytes);
    }
    block->sizeClass = sizeClass;
  }
  count(rounded);
  return block + 1;
}

void Heap::free(void *memory) {
  if (!memory)
    return;
  Block *block = static_cast<Block *>(memory) - 1;
  if (block->sizeClass >= kLargeBytes) {
    liveBytes -= block->sizeClass;
    return arena.free(block, block->sizeClass);
  }
  block->next = kept[block->sizeClass];
  kept[block->sizeClass] = block;
  liveBytes -= bytesOf(block->sizeClass);
  keptBytes += bytesOf(block->sizeClass);
  if (kSanitized)
    trim();
}

size_t Heap::roomIn(void *memory) {
  size_t sizeClass = (static_cast<Block *>(memory) - 1)->sizeClass;
  return kSanitized ? 0 : sizeClass >= kLargeBytes ? sizeClass - sizeof(Block) : bytesOf(sizeClass);
}

void Heap::trim() {
  for (Block *&list : kept)
    while (Block *block = list) {
      list = block->next;
      source.free(block);
    }
  keptBytes = 0;
  arena.trim();
}

void Heap::release() {
  bool hasManyBlocks = keptBytes > kMinExcessBytes && !source.isCallers();
  trim();
  if (hasManyBlocks)
    platform::releaseFreed();
  arena.forgetPeak();
  peakBytes = callPeakBytes = liveBytes;
  smallCalls = 0;
}

bool Heap::endCall() {
  // Sizes that merely vary from call to call then keep their memory.
  constexpr int32_t kMinSmallCalls = 16;
  bool isSmall = peakBytes - callPeakBytes > callPeakBytes + kMinExcessBytes;
  smallCalls = isSmall ? smallCalls + 1 : 0;
  callPeakBytes = liveBytes;
  return smallCalls >= kMinSmallCalls;
}

} // namespace quench::runtime
