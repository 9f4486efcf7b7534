// The part of NVIDIA's driver API that Quench uses. test/Runtime/driver_declarations.cpp checks it
// against cuda.h, which building Quench does not need.
#pragma once

#include <stddef.h>

namespace quench::runtime::cuda {

using Pointer = unsigned long long;
using Handle = void *; ///< A context, a module, a function or a stream.

enum Result : int {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  StubLibrary = 34,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidContext = 201,
  UnsupportedPtxVersion = 222,
  InvalidHandle = 400,
  IllegalState = 401,
  NotFound = 500,
  IllegalAddress = 700,
  IllegalInstruction = 715,
  MisalignedAddress = 716,
};

constexpr int kComputeCapabilityMajor = 75, kComputeCapabilityMinor = 76;
constexpr int kMaxDynamicSharedBytes = 8;
/// A launch's `extra` names the buffer of its parameters, and that buffer's size, after these.
constexpr size_t kParameterBuffer = 1, kParameterBytes = 2;
/// The kernels are PTX 7.0 for sm_80, which CUDA 11.0 brought.
constexpr int kOldestDriver = 11000, kOldestMajor = 8;
/// Those with warp groups are PTX 8.0 for sm_90a.
constexpr int kOldestDriverWithWarpGroups = 12000;

/// Each entry is our name, the symbol, and the parameters.
#define QUENCH_DRIVER_FUNCTIONS(F)                                                                 \
  F(init, cuInit, unsigned flags)                                                                  \
  F(version, cuDriverGetVersion, int *version)                                                     \
  F(errorText, cuGetErrorString, Result error, const char **text)                                  \
  F(device, cuDeviceGet, int *device, int ordinal)                                                 \
  F(attribute, cuDeviceGetAttribute, int *value, int attribute, int device)                        \
  F(retainContext, cuDevicePrimaryCtxRetain, Handle *context, int device)                          \
  F(releaseContext, cuDevicePrimaryCtxRelease_v2, int device)                                      \
  F(pushContext, cuCtxPushCurrent_v2, Handle context)                                              \
  F(popContext, cuCtxPopCurrent_v2, Handle *context)                                               \
  F(loadModule, cuModuleLoadData, Handle *module, const void *image)                               \
  F(unloadModule, cuModuleUnload, Handle module)                                                   \
  F(function, cuModuleGetFunction, Handle *function, Handle module, const char *name)              \
  F(setFunctionAttribute, cuFuncSetAttribute, Handle function, int attribute, int value)           \
  F(allocate, cuMemAlloc_v2, Pointer *memory, size_t bytes)                                        \
  F(free, cuMemFree_v2, Pointer memory)                                                            \
  F(upload, cuMemcpyHtoDAsync_v2, Pointer to, const void *from, size_t bytes, Handle stream)       \
  F(download, cuMemcpyDtoHAsync_v2, void *to, Pointer from, size_t bytes, Handle stream)           \
  F(wait, cuStreamSynchronize, Handle stream)                                                      \
  F(waitForAll, cuCtxSynchronize, void)                                                            \
  F(launch, cuLaunchKernel, Handle function, unsigned gridX, unsigned gridY, unsigned gridZ,       \
    unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes, Handle stream,        \
    void **parameters, void **extra)

struct Driver {
#define QUENCH_DECLARE(NAME, SYMBOL, ...) Result (*NAME)(__VA_ARGS__);
  QUENCH_DRIVER_FUNCTIONS(QUENCH_DECLARE)
#undef QUENCH_DECLARE
};

/// Fills in the functions, or gives the reason why it cannot.
const char *loadDriver(Driver &driver);

} // namespace quench::runtime::cuda
