// The emulator's modules, and the kernels and copies that a stream or a graph can hold.
#include "lib/Abi/Grids.h"
#include "lib/Runtime/Emulator/EmulatedDriver.h"

namespace quench::runtime::emulator {
namespace {

using namespace cuda;

/// A loaded image. Its address is the handle of both the module and its function.
struct Module {
  const EmulatedKernel *kernel;
  int64_t maxSharedBytes;
  Moment lastUse;
};
Registry<Module> modules;

bool hasWarpGroups() { return setting("QUENCH_EMULATED_SM", 80) == 90; }

} // namespace

Result loadModule(Handle *module, const void *image) {
  constexpr int64_t kUsualSharedBytes = 48 << 10;
  const auto *kernel = static_cast<const EmulatedKernel *>(image);
  if (setting("QUENCH_EMULATED_DRIVER", kOldestDriver) <
      (kernel->needsWarpGroups ? kOldestDriverWithWarpGroups : kOldestDriver))
    return UnsupportedPtxVersion;
  if (kernel->needsWarpGroups && !hasWarpGroups())
    return InvalidValue;
  Module *made = modules.make();
  if (made)
    *made = {kernel, kUsualSharedBytes};
  return (*module = made) ? Success : OutOfMemory;
}

Result unloadModule(Handle module) {
  if (Module *found = modules.find(module); found && !wasWaitedFor(found->lastUse))
    noteFault(IllegalInstruction);
  return modules.destroy(module);
}

Result findFunction(Handle *function, Handle module, const char *name) {
  Module *found = modules.find(module);
  if (!found)
    return InvalidHandle;
  *function = module;
  return __builtin_strcmp(found->kernel->name, name) ? NotFound : Success;
}

Result setFunctionAttribute(Handle function, int which, int value) {
  Module *found = modules.find(function);
  if (!found)
    return InvalidHandle;
  if (which != kMaxDynamicSharedBytes || value < 0 ||
      value > (hasWarpGroups() ? kMaxSharedBytesWithWarpGroups : kMaxSharedBytes))
    return InvalidValue;
  found->maxSharedBytes = value;
  return Success;
}

/// Quench's grids have one dimension and one buffer of parameters, and so have the emulator's.
Result describe(const KernelNode &kernel, Work &work) {
  const Module *module = modules.find(kernel.function);
  if (!module)
    return InvalidHandle;
  void **extra = kernel.extra;
  auto bytes = static_cast<size_t>(module->kernel->parameterBytes);
  if (kernel.gridX == 0 || kernel.gridX > INT32_MAX || kernel.blockX == 0 ||
      kernel.blockX > module->kernel->mostThreads || kernel.gridY != 1 || kernel.gridZ != 1 ||
      kernel.blockY != 1 || kernel.blockZ != 1 || kernel.parameters || !extra ||
      extra[0] != reinterpret_cast<void *>(kParameterBuffer) ||
      extra[2] != reinterpret_cast<void *>(kParameterBytes) || extra[4] ||
      *static_cast<size_t *>(extra[3]) != bytes || bytes > sizeof work.parameters ||
      kernel.sharedBytes > module->maxSharedBytes)
    return InvalidValue;
  work = {Work::Kernel, 0, 0, 0, kernel.function, kernel.gridX, kernel.blockX, kernel.sharedBytes};
  __builtin_memcpy(work.parameters, extra[1], bytes);
  return Success;
}

Result validate(const Work &work) {
  if (work.kind == Work::Kernel)
    return modules.find(work.function) ? Success : InvalidHandle;
  bool hasTarget = work.kind == Work::Download ? work.to != 0 : isAllocated(work.to, work.bytes);
  bool hasSource =
      work.kind == Work::Fill ||
      (work.kind == Work::Upload ? work.from != 0 : isAllocated(work.from, work.bytes));
  return hasTarget && hasSource ? Success : InvalidValue;
}

void perform(const Work &work, Handle stream) {
  beginWork(stream);
  if (validate(work) != Success) // It has been freed since a graph took it.
    return noteFault(IllegalAddress);
  if (work.kind == Work::Kernel) {
    ++counts.launches;
    Module &module = *modules.find(work.function);
    module.lastUse = present;
    if (!hasFault())
      noteFault(run(*module.kernel, work.parameters, work.blocks, work.threads, work.sharedBytes));
    return;
  }
  auto *to = work.kind == Work::Download ? deferWrite(reinterpret_cast<void *>(work.to), work.bytes)
                                         : translate(work.to, work.bytes);
  if (work.kind == Work::Fill) {
    __builtin_memset(to, static_cast<int>(work.from), work.bytes);
    return;
  }
  const char *from = work.kind == Work::Upload ? reinterpret_cast<const char *>(work.from)
                                               : translate(work.from, work.bytes);
  if (work.kind == Work::Upload)
    noteRead(from, work.bytes);
  __builtin_memcpy(to, from, work.bytes);
}

} // namespace quench::runtime::emulator
