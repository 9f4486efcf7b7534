#include "lib/Runtime/Gpu/Gpu.h"

/// The compiler generates these. The image is PTX, or the stand-in driver's table of kernels.
extern "C" const char quench_weights[], quench_gpu_image[];

namespace quench::runtime {

static cuda::Driver driver;
static platform::Lock lock;

/// What all instances on one GPU share.
struct Gpu::Card {
  int64_t users;
  int device;
  cuda::Handle context, module;
  cuda::Pointer weights;
};
Gpu::Card Gpu::cards[kMostCards];

/// Makes the card's context current for a while, and leaves the thread as it was.
class Gpu::Current {
public:
  explicit Current(Card *card) : isPushed(driver.pushContext(card->context) == cuda::Success) {}
  Current(const Current &) = delete;
  Current &operator=(const Current &) = delete;
  ~Current() {
    if (cuda::Handle popped = nullptr; isPushed)
      driver.popContext(&popped);
  }

private:
  bool isPushed;
};

/// The first error of a call is the one to report.
bool Gpu::succeeded(cuda::Result result, const char *doing) {
  if (result == cuda::Success || instance->failed)
    return result == cuda::Success;
  Text &message = instance->fail();
  const char *text = nullptr;
  driver.errorText(result, &text);
  if (result == cuda::NoDevice)
    message << "there is no NVIDIA GPU, or CUDA_VISIBLE_DEVICES hides it";
  else if (result == cuda::StubLibrary)
    message << "no NVIDIA driver is installed: libcuda.so.1 is only the toolkit's stub";
  else if (result == cuda::OutOfMemory)
    message << "out of GPU memory while " << doing;
  else
    message << "the GPU failed while " << doing << ": " << (text ? text : "an unknown error")
            << " (CUDA error " << int64_t{result} << ")";
  return false;
}

bool Gpu::openCard() {
  static bool isLoaded = false;
  if (const char *problem = isLoaded ? nullptr : cuda::loadDriver(driver)) {
    instance->fail(problem);
    return false;
  }
  isLoaded = true;
  int version = 0, major = 0, minor = 0;
  if (!succeeded(driver.version(&version), "starting"))
    return false;
  if (version < cuda::kOldestDriver) {
    instance->fail() << "the NVIDIA driver is too old: it supports CUDA " << int64_t{version / 1000}
                     << "." << int64_t{version % 1000 / 10} << ", and the model's PTX needs 11.0";
    return false;
  }
  if (!succeeded(driver.init(0), "starting") ||
      !succeeded(driver.device(&card->device, ordinal), "starting") ||
      !succeeded(driver.attribute(&major, cuda::kComputeCapabilityMajor, card->device),
                 "starting") ||
      !succeeded(driver.attribute(&minor, cuda::kComputeCapabilityMinor, card->device), "starting"))
    return false;
  if (major < cuda::kOldestMajor) {
    instance->fail() << "the GPU is too old: it is sm_" << int64_t{major * 10 + minor}
                     << ", and the model needs sm_80 or later";
    return false;
  }
  if (!succeeded(driver.retainContext(&card->context, card->device), "starting"))
    return false;
  Current current(card);
  auto bytes = static_cast<size_t>(quench_model.weightBytes);
  return succeeded(driver.loadModule(&card->module, quench_gpu_image), "loading the kernels") &&
         (bytes == 0 || (succeeded(driver.allocate(&card->weights, bytes), "loading the weights") &&
                         succeeded(driver.upload(card->weights, quench_weights, bytes, nullptr),
                                   "loading the weights") &&
                         succeeded(driver.wait(nullptr), "loading the weights")));
}

void Gpu::closeCard() {
  if (card->context) {
    if (Current current(card); true) {
      if (card->weights)
        driver.free(card->weights);
      if (card->module)
        driver.unloadModule(card->module);
    }
    driver.releaseContext(card->device);
  }
  *card = {};
}

bool Gpu::open() {
  size_t bytes = (quench_model.gridCount + 1) * sizeof(cuda::Handle);
  if (functions = static_cast<cuda::Handle *>(instance->heap.source.allocate(bytes)); !functions) {
    instance->failForMemory();
    return false;
  }
  __builtin_memset(static_cast<void *>(functions), 0, bytes);
  stream = instance->stream;
  if (platform::Holding holding(lock); true) {
    card = &cards[ordinal];
    if (card->users == 0 && !openCard()) {
      closeCard();
      card = nullptr;
      return false;
    }
    ++card->users;
  }
  scratchBlock = allocate(kScratchBytes);
  scratch = scratchBlock ? scratchBlock->memory : 0;
  return scratchBlock;
}

Gpu *Gpu::of(Instance *instance, int32_t ordinal) {
  if (Gpu *gpu = instance->gpu) {
    if (ordinal < 0 || ordinal == gpu->ordinal)
      return gpu->followStream() ? gpu : nullptr;
    instance->fail() << "a tensor is on GPU " << int64_t{ordinal} << ", but the model runs on GPU "
                     << int64_t{gpu->ordinal};
    return nullptr;
  }
  if (ordinal >= kMostCards) {
    instance->fail() << "there is no GPU " << int64_t{ordinal};
    return nullptr;
  }
  void *memory = instance->heap.source.allocate(sizeof(Gpu));
  if (!memory) {
    instance->failForMemory();
    return nullptr;
  }
  instance->gpu = new (memory) Gpu(instance, ordinal < 0 ? 0 : ordinal);
  if (!instance->gpu->open())
    instance->gpu->close();
  return instance->gpu;
}

void Gpu::close() {
  if (card) {
    if (scratchBlock)
      free(scratchBlock);
    trim();
    platform::Holding holding(lock);
    if (--card->users == 0)
      closeCard();
  }
  const Source &source = instance->heap.source;
  instance->gpu = nullptr;
  if (functions)
    source.free(static_cast<void *>(functions));
  source.free(this);
}

cuda::Pointer Gpu::weights() const { return card->weights; }

/// The driver need not wait for the work that still uses a block, or the module, before it frees
/// that. The stream may be gone when an instance ends, so the wait is for the whole context.
void Gpu::trim() {
  Current current(card);
  driver.waitForAll();
  for (Block *&list : kept)
    while (Block *block = list) {
      list = block->next;
      driver.free(block->memory);
      instance->heap.source.free(block);
    }
  keptBytes = 0;
}

void Gpu::releaseMemory() {
  if (keptBytes > 0)
    trim();
  peakBytes = liveBytes;
}

Block *Gpu::allocate(size_t bytes) {
  constexpr size_t kLeastBlock = 512, kAlwaysKept = size_t{256} << 20;
  size_t sizeClass = classOf(bytes < kLeastBlock ? kLeastBlock : bytes), size = bytesOf(sizeClass);
  Block *block = kept[sizeClass];
  if (block) {
    kept[sizeClass] = block->next;
    keptBytes -= size;
  } else {
    if (keptBytes > 2 * peakBytes + kAlwaysKept)
      trim();
    if (block = static_cast<Block *>(instance->heap.source.allocate(sizeof(Block))); !block) {
      instance->failForMemory();
      return nullptr;
    }
    block->sizeClass = sizeClass;
    Current current(card);
    cuda::Result result = driver.allocate(&block->memory, size);
    if (result == cuda::OutOfMemory) {
      trim();
      result = driver.allocate(&block->memory, size);
    }
    if (!succeeded(result, "allocating")) {
      instance->error << " " << static_cast<int64_t>(bytes) << " bytes";
      instance->heap.source.free(block);
      return nullptr;
    }
  }
  liveBytes += size;
  peakBytes = liveBytes > peakBytes ? liveBytes : peakBytes;
  return block;
}

void Gpu::free(Block *block) {
  block->next = kept[block->sizeClass];
  kept[block->sizeClass] = block;
  liveBytes -= bytesOf(block->sizeClass);
  keptBytes += bytesOf(block->sizeClass);
}

/// Work on a new stream must not overtake that on the old one, which may have been destroyed.
bool Gpu::followStream() {
  if (stream == instance->stream)
    return true;
  stream = instance->stream;
  Current current(card);
  return succeeded(driver.waitForAll(), "changing the stream");
}

bool Gpu::upload(cuda::Pointer to, const void *from, size_t bytes, bool mayBePinned) {
  mayBeReading |= mayBePinned;
  Current current(card);
  // The caller's allocator may give pinned memory too, which the heap reuses as soon as it is free.
  bool mustWait = !mayBePinned && instance->heap.source.isCallers();
  return succeeded(driver.upload(to, from, bytes, stream), "copying to it") &&
         (!mustWait || wait());
}

bool Gpu::download(void *to, cuda::Pointer from, size_t bytes) {
  Current current(card);
  return followStream() && succeeded(driver.download(to, from, bytes, stream), "copying from it") &&
         wait();
}

bool Gpu::wait() {
  mayBeReading = false;
  Current current(card);
  return followStream() && succeeded(driver.wait(stream), "running kernels");
}

bool Gpu::launch(const char *name, int64_t number, int64_t blocks, int64_t threads,
                 void **parameters) {
  Current current(card);
  cuda::Handle &function = functions[number];
  return (function ||
          succeeded(driver.function(&function, card->module, name), "loading a kernel")) &&
         succeeded(
             driver.launch(function, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, nullptr),
             "starting a kernel");
}

} // namespace quench::runtime
