#include "lib/Runtime/Gpu/Gpu.h"

/// The compiler generates these.
extern "C" const char quench_weights[];
extern "C" const quench::runtime::GpuImages quench_gpu_images;

namespace quench::runtime {

static cuda::Driver driver;
static platform::Lock lock;

/// What all instances on one GPU share.
struct Gpu::Card {
  int64_t users;
  int device;
  bool hasWarpGroups;
  cuda::Handle context;
  struct Loaded {
    cuda::Handle module, function;
  } *loaded; ///< One for each image.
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
  card->hasWarpGroups = major == 9 && minor == 0 && version >= cuda::kOldestDriverWithWarpGroups;
  size_t bytes = quench_gpu_images.count * sizeof(Card::Loaded);
  if (card->loaded = static_cast<Card::Loaded *>(platform::allocate(bytes)); !card->loaded) {
    instance->failForMemory();
    return false;
  }
  __builtin_memset(card->loaded, 0, bytes);
  Current current(card);
  bytes = static_cast<size_t>(quench_model.weightBytes);
  return (bytes == 0 || (succeeded(driver.allocate(&card->weights, bytes), "loading the weights") &&
                         succeeded(driver.upload(card->weights, quench_weights, bytes, nullptr),
                                   "loading the weights") &&
                         succeeded(driver.wait(nullptr), "loading the weights")));
}

void Gpu::closeCard() {
  if (card->context) {
    if (Current current(card); true) {
      if (card->weights)
        driver.free(card->weights);
      for (int64_t i = 0; card->loaded && i < quench_gpu_images.count; ++i)
        if (card->loaded[i].module)
          driver.unloadModule(card->loaded[i].module);
    }
    if (card->loaded)
      platform::free(card->loaded);
    driver.releaseContext(card->device);
  }
  *card = {};
}

bool Gpu::open() {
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
  static constexpr uint32_t kCounters[kScratchCounters] = {};
  return scratchBlock && upload(scratch, kCounters, sizeof kCounters);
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
  source.free(this);
}

cuda::Pointer Gpu::weights() const { return card->weights; }
bool Gpu::hasWarpGroups() const { return card->hasWarpGroups; }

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

cuda::Handle Gpu::functionNamed(const char *name) {
  const auto *images = reinterpret_cast<const GpuImage *>(&quench_gpu_images + 1);
  int64_t first = 0;
  for (int64_t end = quench_gpu_images.count; end - first > 1;) {
    int64_t middle = (first + end) / 2;
    (__builtin_strcmp(name, images[middle].name) < 0 ? end : first) = middle;
  }
  Card::Loaded &loaded = card->loaded[first];
  if (cuda::Handle function = __atomic_load_n(&loaded.function, __ATOMIC_ACQUIRE))
    return function;
  platform::Holding holding(lock);
  cuda::Handle function = nullptr;
  int most = card->hasWarpGroups ? kMaxSharedBytesWithWarpGroups : kMaxSharedBytes;
  if ((loaded.module ||
       succeeded(driver.loadModule(&loaded.module, images[first].code), "loading a kernel")) &&
      succeeded(driver.function(&function, loaded.module, name), "loading a kernel") &&
      succeeded(driver.setFunctionAttribute(function, cuda::kMaxDynamicSharedBytes, most),
                "loading a kernel"))
    __atomic_store_n(&loaded.function, function, __ATOMIC_RELEASE);
  return loaded.function;
}

bool Gpu::launch(const Launch &launch) {
  Current current(card);
  cuda::Handle function = functionNamed(launch.name);
  const void *extra[] = {reinterpret_cast<void *>(cuda::kParameterBuffer), launch.parameters,
                         reinterpret_cast<void *>(cuda::kParameterBytes), &launch.parameterBytes,
                         nullptr};
  return function &&
         succeeded(driver.launch(function, launch.blocks, 1, 1, launch.threads, 1, 1,
                                 launch.sharedBytes, stream, nullptr, const_cast<void **>(extra)),
                   "starting a kernel");
}

} // namespace quench::runtime
