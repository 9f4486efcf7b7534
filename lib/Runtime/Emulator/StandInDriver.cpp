// The driver's functions over the stand-in GPU. They reject what NVIDIA's documentation says that
// the real ones do, and what it leaves undefined. A fault of work that is under way is reported by
// the next wait, and by every call after it.
#include "lib/Runtime/Device.h"
#include "lib/Runtime/Emulator/Emulator.h"
#include "lib/Runtime/Gpu/Grids.h"

namespace quench::runtime {

const char device::kTarget[] = "cuda-emulated";

int64_t emulator::setting(const char *name, int64_t otherwise) {
  const char *text = platform::environment(name);
  int64_t length = 0;
  return text ? static_cast<int64_t>(platform::parseReal(text, length)) : otherwise;
}

namespace {

using namespace cuda;
using emulator::setting;

platform::Lock lock;
bool isInitialized = false;
int64_t contextUsers = 0;
Result pending = Success, lasting = Success;
__thread int64_t pushedContexts = 0;

struct {
  int64_t launches, waits;
} counts;

/// Beside the null stream, there is the one whose handle a test names.
bool exists(Handle stream) {
  return !stream || reinterpret_cast<intptr_t>(stream) == setting("QUENCH_EMULATED_STREAM", 0);
}
/// Work on one stream is not ordered with that on another until it has been waited for.
Handle busyStream = nullptr;
bool isBusy = false, hasKernels = false;

void noteFault(bool hasHappened, Result fault) {
  if (hasHappened && !pending)
    pending = fault;
}

Result finishWork() {
  noteFault(!emulator::endUploads(), IllegalState);
  emulator::endUses();
  isBusy = hasKernels = false;
  return lasting = pending;
}

template <typename Body>
Result inContext(const Body &body) {
  platform::Holding holding(lock);
  if (!isInitialized)
    return NotInitialized;
  if (pushedContexts == 0 || contextUsers == 0)
    return InvalidContext;
  return lasting ? lasting : body();
}

template <typename Body>
Result onStream(Handle stream, const Body &body) {
  return inContext([&] {
    if (!exists(stream))
      return InvalidHandle;
    if (isBusy && stream != busyStream)
      return InvalidValue;
    busyStream = stream;
    isBusy = true;
    return body();
  });
}

Result checkDevice(int device) {
  if (!isInitialized)
    return NotInitialized;
  return device >= 0 && device < setting("QUENCH_EMULATED_DEVICES", 1) ? Success : InvalidDevice;
}

Result init(unsigned flags) {
  if (flags != 0)
    return InvalidValue;
  isInitialized = setting("QUENCH_EMULATED_DEVICES", 1) > 0;
  return isInitialized ? Success : NoDevice;
}

Result version(int *number) {
  *number = static_cast<int>(setting("QUENCH_EMULATED_DRIVER", kOldestDriver));
  return Success;
}

Result errorText(Result error, const char **text) {
  *text = error == IllegalAddress       ? "a kernel touched memory that it does not have"
          : error == MisalignedAddress  ? "a kernel used a misaligned address"
          : error == IllegalState       ? "pinned memory changed before its upload was waited for"
          : error == IllegalInstruction ? "a kernel's threads did not wait for each other"
                                        : "the stand-in driver refused";
  return Success;
}

Result attribute(int *value, int which, int device) {
  auto capability = static_cast<int>(setting("QUENCH_EMULATED_SM", 80));
  if (which != kComputeCapabilityMajor && which != kComputeCapabilityMinor)
    return InvalidValue;
  *value = which == kComputeCapabilityMajor ? capability / 10 : capability % 10;
  return checkDevice(device);
}

Result countContextUsers(int device, int64_t change) {
  platform::Holding holding(lock);
  if (Result result = checkDevice(device))
    return result;
  if (contextUsers + change < 0)
    return InvalidContext;
  if ((contextUsers += change) == 0) {
    finishWork();
    pending = lasting = Success;
  }
  return Success;
}

Result pushContext(Handle context) {
  if (context != &contextUsers)
    return InvalidContext;
  ++pushedContexts;
  return Success;
}

Result popContext(Handle *context) {
  if (pushedContexts == 0)
    return InvalidContext;
  --pushedContexts;
  *context = &contextUsers;
  return Success;
}

/// A loaded image. Its address is the handle of both the module and its function.
struct Module {
  Module *next;
  const EmulatedKernel *kernel;
  int64_t mostSharedBytes;
} *modules = nullptr;

Module **linkTo(Handle module) {
  for (Module **link = &modules; *link; link = &(*link)->next)
    if (*link == module)
      return link;
  return nullptr;
}

bool hasWarpGroups() { return setting("QUENCH_EMULATED_SM", 80) == 90; }

Result loadModule(Handle *module, const void *image) {
  constexpr int64_t kUsualSharedBytes = 48 << 10;
  return inContext([&] {
    const auto *kernel = static_cast<const EmulatedKernel *>(image);
    if (setting("QUENCH_EMULATED_DRIVER", kOldestDriver) <
        (kernel->needsWarpGroups ? kOldestDriverWithWarpGroups : kOldestDriver))
      return UnsupportedPtxVersion;
    if (kernel->needsWarpGroups && !hasWarpGroups())
      return InvalidValue;
    void *memory = platform::allocate(sizeof(Module));
    if (!memory)
      return OutOfMemory;
    *module = modules = new (memory) Module{modules, kernel, kUsualSharedBytes};
    return Success;
  });
}

Result unloadModule(Handle module) {
  return inContext([&] {
    noteFault(hasKernels, IllegalInstruction);
    Module **link = linkTo(module);
    if (!link)
      return InvalidHandle;
    *link = (*link)->next;
    platform::free(module);
    return Success;
  });
}

Result function(Handle *found, Handle module, const char *name) {
  return inContext([&] {
    if (!linkTo(module))
      return InvalidHandle;
    *found = module;
    return __builtin_strcmp(static_cast<Module *>(module)->kernel->name, name) ? NotFound : Success;
  });
}

Result setFunctionAttribute(Handle function, int which, int value) {
  return inContext([&] {
    if (!linkTo(function))
      return InvalidHandle;
    if (which != kMaxDynamicSharedBytes || value < 0 ||
        value > (hasWarpGroups() ? kMaxSharedBytesWithWarpGroups : kMaxSharedBytes))
      return InvalidValue;
    static_cast<Module *>(function)->mostSharedBytes = value;
    return Success;
  });
}

Result copy(void *to, const void *from, size_t bytes) {
  if (!to || !from)
    return InvalidValue;
  __builtin_memcpy(to, from, bytes);
  return Success;
}

Result free(Pointer memory) {
  return inContext([&] {
    bool wasInUse = emulator::isInUse(memory);
    Result result = emulator::free(memory);
    noteFault(wasInUse && result == Success, IllegalAddress);
    return result;
  });
}

Result upload(Pointer to, const void *from, size_t bytes, Handle stream) {
  return onStream(stream, [&] {
    Result result = copy(emulator::translate(to, bytes), from, bytes);
    if (result == Success)
      emulator::noteUpload(from, bytes);
    return result;
  });
}

Result download(void *to, Pointer from, size_t bytes, Handle stream) {
  return onStream(stream, [&] {
    noteFault(!emulator::endUploads(), IllegalState); // It may overwrite what they have read.
    return copy(to, emulator::translate(from, bytes), bytes);
  });
}

Result wait(Handle stream) {
  return inContext([&] {
    if (!exists(stream))
      return InvalidHandle;
    ++counts.waits;
    return isBusy && stream != busyStream ? Success : finishWork();
  });
}

Result launch(Handle function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
              unsigned blockY, unsigned blockZ, unsigned sharedBytes, Handle stream,
              void **parameters, void **extra) {
  constexpr int64_t kMostParameterBytes = 4096;
  return onStream(stream, [&] {
    if (!linkTo(function))
      return InvalidHandle;
    const Module &module = *static_cast<Module *>(function);
    const EmulatedKernel &kernel = *module.kernel;
    // Quench's grids have one dimension and one buffer of parameters, and so have the stand-in's.
    if (gridX == 0 || gridX > INT32_MAX || blockX == 0 || blockX > kernel.mostThreads ||
        gridY != 1 || gridZ != 1 || blockY != 1 || blockZ != 1 || parameters || !extra ||
        extra[0] != reinterpret_cast<void *>(kParameterBuffer) ||
        extra[2] != reinterpret_cast<void *>(kParameterBytes) || extra[4] ||
        *static_cast<int64_t *>(extra[3]) != kernel.parameterBytes ||
        sharedBytes > module.mostSharedBytes || kernel.parameterBytes > kMostParameterBytes)
      return InvalidValue;
    hasKernels = true;
    ++counts.launches;
    if (!pending)
      pending = emulator::run(kernel, extra[1], gridX, blockX, sharedBytes);
    return Success;
  });
}

constexpr Driver kStandIn = {
    .init = init,
    .version = version,
    .errorText = errorText,
    .device = [](int *device, int ordinal) { return checkDevice(*device = ordinal); },
    .attribute = attribute,
    .retainContext =
        [](Handle *context, int device) {
          *context = &contextUsers;
          return countContextUsers(device, 1);
        },
    .releaseContext = [](int device) { return countContextUsers(device, -1); },
    .pushContext = pushContext,
    .popContext = popContext,
    .loadModule = loadModule,
    .unloadModule = unloadModule,
    .function = function,
    .setFunctionAttribute = setFunctionAttribute,
    .allocate =
        [](Pointer *memory, size_t bytes) {
          return inContext([&] { return emulator::allocate(memory, bytes); });
        },
    .free = free,
    .upload = upload,
    .download = download,
    .wait = wait,
    .waitForAll =
        [] {
          ++counts.waits;
          return inContext(finishWork);
        },
    .launch = launch,
};

} // namespace

const char *cuda::loadDriver(Driver &driver) {
  driver = kStandIn;
  return nullptr;
}

/// Tests count the kernels that have run, and the host's waits, with this.
extern "C" __attribute__((visibility("default"))) const void *quench_emulated_counts() {
  return &counts;
}

/// Tests make tensors on the stand-in GPU with this.
extern "C" __attribute__((visibility("default"))) const Driver *quench_emulated_driver() {
  return &kStandIn;
}

} // namespace quench::runtime
