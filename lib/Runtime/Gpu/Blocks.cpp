#include "lib/Runtime/Gpu/Blocks.h"

namespace quench::runtime {

static size_t blockClassOf(size_t bytes) {
  constexpr size_t kMinBlockBytes = 512;
  return classOf(bytes < kMinBlockBytes ? kMinBlockBytes : bytes);
}

static Block *merged(Block *a, Block *b) {
  Block *root = nullptr, **link = &root;
  while (a && b) {
    Block *older = a->birth < b->birth ? a : b;
    b = older == a ? b : a;
    a = older->right;
    older->right = older->left;
    *link = older;
    link = &older->left;
  }
  *link = a ? a : b;
  return root;
}

static Block *takeOldest(Block *&heap) {
  Block *oldest = heap;
  if (oldest) {
    heap = merged(oldest->left, oldest->right);
    oldest->left = oldest->right = nullptr;
  }
  return oldest;
}

void Blocks::count(const Block *taken) {
  liveBytes += bytesOf(taken->sizeClass);
  peakBytes = liveBytes > peakBytes ? liveBytes : peakBytes;
}

Block *Blocks::reuse(size_t bytes) {
  Block *block = takeOldest((isCapturing ? keptForCapture : kept)[blockClassOf(bytes)]);
  if (block) {
    keptBytes -= isCapturing ? 0 : bytesOf(block->sizeClass);
    count(block);
  }
  return block;
}

cuda::Result Blocks::create(size_t bytes, Block **block) {
  void *room = instance->heap.source.allocate(sizeof(Block));
  if (!room) {
    instance->failForMemory();
    return cuda::OutOfMemory;
  }
  cuda::Pointer memory = 0;
  cuda::Result result = driver.allocate(&memory, bytesOf(blockClassOf(bytes)));
  if (result != cuda::Success) {
    instance->heap.source.free(room);
    return result;
  }
  *block = new (room) Block{memory, blockClassOf(bytes), ++births, nullptr, nullptr, isCapturing};
  count(*block);
  return result;
}

Block *Blocks::adopt(cuda::Pointer memory, void (*done)(void *), void *context) {
  void *room = instance->heap.source.allocate(sizeof(Block));
  if (!room)
    instance->failForMemory();
  return room ? new (room) Block{.memory = memory, .done = done, .context = context} : nullptr;
}

void Blocks::free(Block *block) {
  size_t bytes = block->done ? 0 : bytesOf(block->sizeClass);
  liveBytes -= bytes;
  if (block->isReserved) {
    Block *&heap = block->birth >= firstOfCapture ? keptForCapture[block->sizeClass] : retired;
    heap = merged(heap, block);
  } else if (block->done) {
    destroy(block);
  } else {
    kept[block->sizeClass] = merged(kept[block->sizeClass], block);
    keptBytes += bytes;
  }
}

void Blocks::beginCapture() {
  firstOfCapture = births + 1;
  for (Block *&heap : keptForCapture) {
    retired = merged(retired, heap);
    heap = nullptr;
  }
}

bool Blocks::keepsTooMuch() const {
  constexpr size_t kAlwaysKept = size_t{256} << 20;
  return keptBytes > 2 * peakBytes + kAlwaysKept;
}

void Blocks::destroy(Block *block) {
  if (block->done)
    block->done(block->context);
  else
    driver.free(block->memory);
  instance->heap.source.free(block);
}

void Blocks::destroyAll(Block *&heap) {
  while (Block *block = takeOldest(heap))
    destroy(block);
}

void Blocks::trim() {
  for (Block *&heap : kept)
    destroyAll(heap);
  keptBytes = 0;
}

void Blocks::close() {
  trim();
  beginCapture();
  destroyAll(retired);
}

} // namespace quench::runtime
