// The driver's functions over the emulated GPU. They reject what NVIDIA's documentation says that
// the real ones do, and what it leaves undefined.
#include "lib/Runtime/Emulator/EmulatedDriver.h"
#include "lib/Runtime/Core/Device.h"

namespace quench::runtime {

const char device::kTarget[] = "cuda-emulated";

namespace {

using namespace cuda;
using emulator::counts;
using emulator::Graph;
using emulator::setting;
using emulator::Work;

platform::Lock lock;
bool isInitialized = false;
int64_t contextUsers = 0;
Result pending = Success, lasting = Success;
__thread int64_t pushedContexts = 0;
__thread int captureMode = 0;

template <typename Body>
Result inContext(const Body &body) {
  platform::Holding holding(lock);
  if (!isInitialized)
    return NotInitialized;
  if (pushedContexts == 0 || contextUsers == 0)
    return InvalidContext;
  return lasting ? lasting : body();
}

/// For a call that spoils every capture, unless the thread's mode allows it.
template <typename Body>
Result unsafely(const Body &body) {
  return inContext([&] {
    bool isProhibited = captureMode != kRelaxedCaptureMode && emulator::invalidateCaptures();
    return isProhibited ? CaptureUnsupported : body();
  });
}

/// For a call that spoils this stream's capture. Events cannot cross that either.
template <typename Body>
Result uncaptured(Handle stream, const Body &body) {
  Graph **capture = emulator::captureOf(stream);
  if (!capture || !*capture)
    return capture ? body() : InvalidHandle;
  (*capture)->isInvalid = true;
  return CaptureUnsupported;
}

template <auto Function, typename... Arguments>
Result safe(Arguments... arguments) {
  return inContext([&] { return Function(arguments...); });
}

template <auto Function, typename... Arguments>
Result unsafe(Arguments... arguments) {
  return unsafely([&] { return Function(arguments...); });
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
          : error == IllegalState       ? "memory was used while work on it was under way"
          : error == IllegalInstruction ? "a kernel's threads did not wait for each other"
          : error == AssertionFailed    ? "a kernel's assertion failed"
                                        : "the emulated driver refused";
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
    emulator::waitForAll();
    pending = lasting = Success;
  }
  return Success;
}

Result pushContext(Handle context) {
  if (context != &contextUsers)
    return InvalidContext;
  __atomic_add_fetch(&counts.pushes, 1, __ATOMIC_RELAXED);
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

Result submit(const Work &work, Handle stream) {
  Graph **capture = emulator::captureOf(stream);
  if (Result result = capture ? emulator::validate(work) : InvalidHandle)
    return result;
  if (!*capture) {
    counts.submissions += work.kind == Work::Kernel;
    emulator::perform(work, stream);
    return Success;
  }
  Pointer host = work.kind == Work::Upload ? work.from : work.kind == Work::Download ? work.to : 0;
  if (host && !emulator::mappedAddress(reinterpret_cast<void *>(host), work.bytes))
    (*capture)->isInvalid = true;
  return (*capture)->isInvalid ? CaptureInvalidated : emulator::append(**capture, work);
}

template <Work::Kind Kind, typename To, typename From>
Result transfer(To to, From from, size_t bytes, Handle stream) {
  auto number = [](auto address) {
    if constexpr (__is_pointer(decltype(address)))
      return reinterpret_cast<Pointer>(address);
    else
      return Pointer{address};
  };
  return inContext([&] { return submit({Kind, number(to), number(from), bytes}, stream); });
}

Result launch(Handle function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
              unsigned blockY, unsigned blockZ, unsigned sharedBytes, Handle stream,
              void **parameters, void **extra) {
  return inContext([&] {
    Work work;
    Result result = emulator::describe(
        {function, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes, parameters, extra},
        work);
    return result ? result : submit(work, stream);
  });
}

Result wait(Handle stream) {
  return unsafely([&] {
    return uncaptured(stream, [&] {
      emulator::waitForStream(stream);
      return lasting = pending;
    });
  });
}

Result waitForAll() {
  return inContext([] {
    if (emulator::invalidateCaptures())
      return CaptureUnsupported;
    ++counts.contextWaits;
    emulator::waitForAll();
    return lasting = pending;
  });
}

Result waitForEvent(Handle event) {
  return unsafely([&] {
    Result result = emulator::waitForEvent(event);
    return result ? result : lasting = pending;
  });
}

Result allocatePinned(void **memory, size_t bytes, unsigned flags) {
  return flags == kMappedMemory ? unsafe<emulator::allocatePinned>(memory, bytes) : InvalidValue;
}

Result mappedAddress(Pointer *address, void *memory, unsigned flags) {
  return inContext([&] {
    *address = emulator::mappedAddress(memory, 0);
    return *address && flags == 0 ? Success : InvalidValue;
  });
}

Result record(Handle event, Handle stream) {
  return inContext(
      [&] { return uncaptured(stream, [&] { return emulator::record(event, stream); }); });
}

Result orderAfter(Handle stream, Handle event, unsigned) {
  return inContext(
      [&] { return uncaptured(stream, [&] { return emulator::orderAfter(stream, event); }); });
}

Result launchGraph(Handle executable, Handle stream) {
  return inContext([&] {
    return uncaptured(stream, [&] { return emulator::launchGraph(executable, stream); });
  });
}

Result captureOf(Handle stream, int *status, uint64_t *number) {
  return inContext([&] {
    Graph **capture = emulator::captureOf(stream);
    if (!capture)
      return InvalidHandle;
    *status = !*capture ? kNotCapturing : (*capture)->isInvalid ? 2 : 1;
    *number = *capture ? (*capture)->number : 0;
    return Success;
  });
}

Result exchangeCaptureMode(int *mode) {
  int before = captureMode;
  captureMode = *mode;
  *mode = before;
  return Success;
}

constexpr Driver kEmulatedDriver = {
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
    .loadModule = unsafe<emulator::loadModule>,
    .unloadModule = unsafe<emulator::unloadModule>,
    .function = safe<emulator::findFunction>,
    .setFunctionAttribute = safe<emulator::setFunctionAttribute>,
    .allocate = unsafe<emulator::allocate>,
    .free = unsafe<emulator::free>,
    .upload = transfer<Work::Upload>,
    .download = transfer<Work::Download>,
    .wait = wait,
    .waitForAll = waitForAll,
    .launch = launch,
    .allocatePinned = allocatePinned,
    .freePinned = unsafe<emulator::freePinned>,
    .mappedAddress = mappedAddress,
    .copy = transfer<Work::Copy>,
    .fill = transfer<Work::Fill>,
    .createStream = safe<emulator::createStream>,
    .destroyStream = safe<emulator::destroyStream>,
    .createEvent = safe<emulator::createEvent>,
    .destroyEvent = safe<emulator::destroyEvent>,
    .record = record,
    .waitForEvent = waitForEvent,
    .orderAfter = orderAfter,
    .elapsed = safe<emulator::elapsed>,
    .captureOf = captureOf,
    .exchangeCaptureMode = exchangeCaptureMode,
    .createGraph = [](Handle *graph, unsigned) { return safe<emulator::createGraph>(graph); },
    .destroyGraph = safe<emulator::destroyGraph>,
    .addNode =
        [](Handle *node, Handle graph, const Handle *before, size_t count,
           const KernelNode *kernel) {
          return safe<emulator::addNode>(node, graph, before, count, *kernel);
        },
    .instantiate = [](Handle *executable, Handle graph, Handle *, char *,
                      size_t) { return safe<emulator::instantiate>(executable, graph); },
    .destroyExecutable = safe<emulator::destroyExecutable>,
    .updateNode =
        [](Handle executable, Handle node, const KernelNode *kernel) {
          return safe<emulator::updateNode>(executable, node, *kernel);
        },
    .launchGraph = launchGraph,
};

} // namespace

int64_t emulator::setting(const char *name, int64_t otherwise) {
  const char *text = platform::environment(name);
  int64_t length = 0;
  return text ? static_cast<int64_t>(platform::parseReal(text, length)) : otherwise;
}

void emulator::noteFault(Result fault) { pending = pending ? pending : fault; }
bool emulator::hasFault() { return pending != Success; }

const char *cuda::loadDriver(Driver &driver) {
  driver = kEmulatedDriver;
  return nullptr;
}

// Tests play the caller's part with these.
#pragma GCC visibility push(default)
extern "C" {

const Driver *quench_emulated_driver() { return &kEmulatedDriver; }
const void *quench_emulated_counts() { return &counts; }

/// In the global mode, as PyTorch's is.
Result quench_emulated_begin_capture(Handle stream) {
  return inContext([&] {
    Graph **capture = stream ? emulator::captureOf(stream) : nullptr;
    return capture && !*capture ? emulator::createGraph(reinterpret_cast<Handle *>(capture))
                                : InvalidHandle;
  });
}

Result quench_emulated_end_capture(Handle stream, Handle *graph) {
  return inContext([&] {
    Graph **capture = emulator::captureOf(stream), *made = capture ? *capture : nullptr;
    if (!made)
      return InvalidHandle;
    *graph = made;
    *capture = nullptr;
    return made->isInvalid ? CaptureInvalidated : Success;
  });
}
}
#pragma GCC visibility pop

} // namespace quench::runtime
