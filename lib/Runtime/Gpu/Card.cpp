#include "lib/Runtime/Gpu/Card.h"

#include "lib/Abi/Grids.h"

/// The compiler generates these.
extern "C" const char quench_weights[];
extern "C" const quench::runtime::GpuImages quench_gpu_images;

namespace quench::runtime {

cuda::Driver driver;

constexpr int32_t kMaxCards = 64;
static Card cards[kMaxCards];
static platform::Lock lock;

bool succeeded(Instance *instance, cuda::Result result, const char *doing) {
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

void ContextUse::begin(cuda::Handle context) {
  hasBegun = true;
  isPushed = driver.pushContext(context) == cuda::Success;
  captureMode = cuda::kRelaxedCaptureMode;
  driver.exchangeCaptureMode(&captureMode);
}

void ContextUse::end() {
  hasBegun = false;
  driver.exchangeCaptureMode(&captureMode);
  if (cuda::Handle popped = nullptr; isPushed)
    driver.popContext(&popped);
}

cuda::Result uploadAside(cuda::Pointer to, const void *from, size_t bytes, cuda::Handle after) {
  cuda::Handle stream = nullptr;
  cuda::Result result = driver.createStream(&stream, cuda::kNonBlockingStream);
  if (result != cuda::Success)
    return result;
  if (after)
    result = driver.orderAfter(stream, after, 0);
  if (result == cuda::Success)
    result = driver.upload(to, from, bytes, stream);
  if (result == cuda::Success)
    result = driver.wait(stream);
  driver.destroyStream(stream);
  return result;
}

bool Card::open(Instance *instance, int32_t ordinal) {
  static bool isLoaded = false;
  if (const char *problem = isLoaded ? nullptr : cuda::loadDriver(driver)) {
    instance->fail(problem);
    return false;
  }
  isLoaded = true;
  auto started = [&](cuda::Result result) { return succeeded(instance, result, "starting"); };
  int version = 0, major = 0, minor = 0;
  if (!started(driver.version(&version)))
    return false;
  if (version < cuda::kOldestDriver) {
    instance->fail() << "the NVIDIA driver is too old: it supports CUDA " << int64_t{version / 1000}
                     << "." << int64_t{version % 1000 / 10} << ", and the model's PTX needs 11.0";
    return false;
  }
  if (!started(driver.init(0)) || !started(driver.device(&device, ordinal)) ||
      !started(driver.attribute(&major, cuda::kComputeCapabilityMajor, device)) ||
      !started(driver.attribute(&minor, cuda::kComputeCapabilityMinor, device)))
    return false;
  if (major < cuda::kOldestMajor) {
    instance->fail() << "the GPU is too old: it is sm_" << int64_t{major * 10 + minor}
                     << ", and the model needs sm_80 or later";
    return false;
  }
  if (!started(driver.retainContext(&context, device)))
    return false;
  hasWarpGroups = major == 9 && minor == 0 && version >= cuda::kOldestDriverWithWarpGroups;
  size_t bytes = quench_gpu_images.count * sizeof(Loaded);
  if (loaded = static_cast<Loaded *>(platform::allocate(bytes)); !loaded) {
    instance->failForMemory();
    return false;
  }
  __builtin_memset(loaded, 0, bytes);
  if (bytes = static_cast<size_t>(quench_model.weightBytes); bytes == 0)
    return true;
  ContextUse use;
  use.begin(context);
  cuda::Result result = driver.allocate(&weights, bytes);
  if (result == cuda::Success)
    result = uploadAside(weights, quench_weights, bytes, nullptr);
  use.end();
  return succeeded(instance, result, "loading the weights");
}

void Card::close() {
  if (context) {
    ContextUse use;
    use.begin(context);
    if (weights)
      driver.free(weights);
    for (int64_t i = 0; loaded && i < quench_gpu_images.count; ++i)
      if (loaded[i].module)
        driver.unloadModule(loaded[i].module);
    use.end();
    if (loaded)
      platform::free(loaded);
    driver.releaseContext(device);
  }
  *this = {};
}

Card *Card::join(Instance *instance, int32_t ordinal) {
  if (ordinal >= kMaxCards) {
    instance->fail() << "there is no GPU " << int64_t{ordinal};
    return nullptr;
  }
  platform::Holding holding(lock);
  Card &card = cards[ordinal];
  if (card.users == 0 && !card.open(instance, ordinal)) {
    card.close();
    return nullptr;
  }
  ++card.users;
  return &card;
}

void Card::leave() {
  platform::Holding holding(lock);
  if (--users == 0)
    close();
}

cuda::Handle Card::functionNamed(Instance *instance, const char *name) {
  const auto *images = reinterpret_cast<const GpuImage *>(&quench_gpu_images + 1);
  int64_t first = 0;
  for (int64_t end = quench_gpu_images.count; end - first > 1;) {
    int64_t middle = (first + end) / 2;
    (__builtin_strcmp(name, images[middle].name) < 0 ? end : first) = middle;
  }
  Loaded &image = loaded[first];
  if (cuda::Handle function = __atomic_load_n(&image.function, __ATOMIC_ACQUIRE))
    return function;
  platform::Holding holding(lock);
  auto went = [&](cuda::Result result) { return succeeded(instance, result, "loading a kernel"); };
  cuda::Handle function = nullptr;
  int most = hasWarpGroups ? kMaxSharedBytesWithWarpGroups : kMaxSharedBytes;
  if ((image.module || went(driver.loadModule(&image.module, images[first].code))) &&
      went(driver.function(&function, image.module, name)) &&
      went(driver.setFunctionAttribute(function, cuda::kMaxDynamicSharedBytes, most)))
    __atomic_store_n(&image.function, function, __ATOMIC_RELEASE);
  return image.function;
}

} // namespace quench::runtime
