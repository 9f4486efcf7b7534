#include "lib/Runtime/Gpu/Gpu.h"

namespace quench::runtime {

/// It leaves the stream alone, as the caller may not have set that yet.
bool Gpu::open() {
  auto started = [&](cuda::Result result) { return succeeded(instance, result, "starting"); };
  contextUse.begin(card->context);
  bool isOpen = started(driver.createEvent(&done, cuda::kUntimedEvent)) &&
                started(driver.createEvent(&checked, cuda::kUntimedEvent)) &&
                started(staging.addChunk(kStagingBytes)) &&
                started(lasting.addChunk(Checks::kMaxPending));
  contextUse.end();
  if (isOpen)
    checks.open(lasting.take(Checks::kMaxPending));
  return isOpen;
}

Gpu *Gpu::opened(Instance *instance, int32_t ordinal) {
  if (Gpu *gpu = instance->gpu) {
    if (ordinal < 0 || ordinal == gpu->ordinal)
      return gpu;
    instance->fail() << "a tensor is on GPU " << int64_t{ordinal} << ", but the model runs on GPU "
                     << int64_t{gpu->ordinal};
    return nullptr;
  }
  ordinal = ordinal < 0 ? 0 : ordinal;
  Card *card = Card::join(instance, ordinal);
  if (!card)
    return nullptr;
  void *memory = instance->heap.source.allocate(sizeof(Gpu));
  if (!memory) {
    card->leave();
    instance->failForMemory();
    return nullptr;
  }
  instance->gpu = new (memory) Gpu(instance, card, ordinal);
  if (!instance->gpu->open())
    instance->gpu->close();
  return instance->gpu;
}

Gpu *Gpu::of(Instance *instance) {
  Gpu *gpu = opened(instance);
  if (!gpu || gpu->contextUse.isActive() || gpu->enter())
    return gpu;
  gpu->leave();
  return nullptr;
}

bool Gpu::takeScratch(Block *&block) {
  if (!block && (block = allocate(kScratchBytes)) &&
      !submitted(driver.fill(block->memory, 0, kScratchCounters * sizeof(uint32_t), stream),
                 "starting")) {
    free(block);
    block = nullptr;
  }
  scratch = block ? block->memory : 0;
  return block;
}

/// Work must not overtake that on an earlier stream, which may since have been destroyed, and its
/// handle reused. The replays of a captured graph are the caller's to order.
bool Gpu::enter() {
  contextUse.begin(card->context);
  stream = instance->stream;
  graphs.restart();
  int status = cuda::kNotCapturing;
  uint64_t number = 0;
  if (!succeeded(instance, driver.captureOf(stream, &status, &number), "taking up the stream"))
    return false;
  if (blocks.isCapturing = status != cuda::kNotCapturing; !isCapturing())
    return (!isBusy ||
            succeeded(instance, driver.orderAfter(stream, done, 0), "taking up the stream")) &&
           takeScratch(scratchBlock);
  if (!capture.scratchBlock || number != capture.number || stream != capture.stream) {
    if (capture.scratchBlock)
      free(capture.scratchBlock);
    capture = {number, stream};
    blocks.beginCapture();
    hasSharedBlocks = true;
  }
  return takeScratch(capture.scratchBlock);
}

void Gpu::leave() {
  if (!contextUse.isActive())
    return;
  flush();
  if (timings.arePending())
    wait();
  if (hasNewWork)
    succeeded(instance, driver.record(done, stream), "running kernels");
  hasNewWork = blocks.isCapturing = false;
  contextUse.end();
}

bool Gpu::refuseCapture(const char *reason) {
  if (!instance->failed)
    instance->fail() << "the call cannot be captured into a CUDA graph, as " << reason;
  return false;
}

/// The driver need not wait for the work that still uses memory, or a module, before it frees that.
void Gpu::waitUntilIdle() {
  if (hasSharedBlocks)
    driver.waitForAll();
  else if (hasNewWork)
    driver.wait(stream);
  else if (isBusy)
    driver.waitForEvent(done);
  counts.waits += hasSharedBlocks || isBusy;
}

void Gpu::trim() {
  flush();
  waitUntilIdle();
  blocks.trim();
}

/// The stream may be gone by now.
void Gpu::close() {
  contextUse.begin(card->context);
  waitUntilIdle();
  if (scratchBlock)
    free(scratchBlock);
  if (capture.scratchBlock)
    free(capture.scratchBlock);
  graphs.clear();
  blocks.close();
  timings.close();
  staging.close();
  lasting.close();
  if (done)
    driver.destroyEvent(done);
  if (checked)
    driver.destroyEvent(checked);
  contextUse.end();
  card->leave();
  instance->gpu = nullptr;
  instance->heap.source.free(this);
}

void Gpu::releaseMemory() {
  if (isCapturing())
    return;
  ContextUse use;
  use.begin(card->context);
  if (blocks.keepsAny())
    trim();
  graphs.clear();
  use.end();
  blocks.forgetPeak();
}

Block *Gpu::allocate(size_t bytes) {
  Block *block = blocks.reuse(bytes);
  if (block)
    return block;
  if (blocks.keepsTooMuch() && !isCapturing())
    trim();
  cuda::Result result = blocks.create(bytes, &block);
  if (result == cuda::OutOfMemory && !instance->failed && !isCapturing()) {
    trim();
    graphs.clear();
    result = blocks.create(bytes, &block);
  }
  if (!instance->failed && !succeeded(instance, result, "allocating"))
    instance->error << " " << static_cast<int64_t>(bytes) << " bytes";
  return block;
}

void Gpu::free(Block *block) {
  if (block->done) // The caller frees it in the stream's order.
    flush();
  blocks.free(block);
}

} // namespace quench::runtime
