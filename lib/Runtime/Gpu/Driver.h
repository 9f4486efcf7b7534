// The part of NVIDIA's driver API that Quench uses. test/lib/Runtime/Gpu/driver_declarations.cpp
// checks it against cuda.h, which building Quench does not need.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace quench::runtime::cuda {

using Pointer = unsigned long long;
using Handle = void *; ///< A context, a module, a function, a stream, an event or a graph's.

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
  AssertionFailed = 710,
  IllegalInstruction = 715,
  MisalignedAddress = 716,
  CaptureUnsupported = 900,
  CaptureInvalidated = 901,
};

/// A kernel's node in a graph, as CUDA 10 has it.
struct KernelNode {
  Handle function;
  unsigned gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes;
  void **parameters, **extra;
};

constexpr int kComputeCapabilityMajor = 75, kComputeCapabilityMinor = 76;
constexpr int kMaxDynamicSharedBytes = 8;
constexpr unsigned kNonBlockingStream = 1, kUntimedEvent = 2, kMappedMemory = 2;
constexpr int kNotCapturing = 0, kRelaxedCaptureMode = 2;
/// A launch's `extra` names the buffer of its parameters, and that buffer's size, after these.
constexpr size_t kParameterBuffer = 1, kParameterBytes = 2;
/// The kernels are PTX 7.0 for sm_80, which CUDA 11.0 brought.
constexpr int kOldestDriver = 11000, kOldestMajor = 8;
/// Those with warp groups are PTX 8.0 for sm_90a.
constexpr int kOldestDriverWithWarpGroups = 12000;

/// Each entry is our name, the symbol, and the parameters. CUDA 11.0 has all of these symbols.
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
    void **parameters, void **extra)                                                               \
  F(allocatePinned, cuMemHostAlloc, void **memory, size_t bytes, unsigned flags)                   \
  F(freePinned, cuMemFreeHost, void *memory)                                                       \
  F(mappedAddress, cuMemHostGetDevicePointer_v2, Pointer *address, void *memory, unsigned flags)   \
  F(copy, cuMemcpyDtoDAsync_v2, Pointer to, Pointer from, size_t bytes, Handle stream)             \
  F(fill, cuMemsetD8Async, Pointer to, unsigned char value, size_t bytes, Handle stream)           \
  F(createStream, cuStreamCreate, Handle *stream, unsigned flags)                                  \
  F(destroyStream, cuStreamDestroy_v2, Handle stream)                                              \
  F(createEvent, cuEventCreate, Handle *event, unsigned flags)                                     \
  F(destroyEvent, cuEventDestroy_v2, Handle event)                                                 \
  F(record, cuEventRecord, Handle event, Handle stream)                                            \
  F(waitForEvent, cuEventSynchronize, Handle event)                                                \
  F(orderAfter, cuStreamWaitEvent, Handle stream, Handle event, unsigned flags)                    \
  F(elapsed, cuEventElapsedTime, float *milliseconds, Handle start, Handle end)                    \
  F(captureOf, cuStreamGetCaptureInfo, Handle stream, int *status, uint64_t *capture)              \
  F(exchangeCaptureMode, cuThreadExchangeStreamCaptureMode, int *mode)                             \
  F(createGraph, cuGraphCreate, Handle *graph, unsigned flags)                                     \
  F(destroyGraph, cuGraphDestroy, Handle graph)                                                    \
  F(addNode, cuGraphAddKernelNode, Handle *node, Handle graph, const Handle *before, size_t count, \
    const KernelNode *kernel)                                                                      \
  F(instantiate, cuGraphInstantiate_v2, Handle *executable, Handle graph, Handle *faultyNode,      \
    char *log, size_t logBytes)                                                                    \
  F(destroyExecutable, cuGraphExecDestroy, Handle executable)                                      \
  F(updateNode, cuGraphExecKernelNodeSetParams, Handle executable, Handle node,                    \
    const KernelNode *kernel)                                                                      \
  F(launchGraph, cuGraphLaunch, Handle executable, Handle stream)

struct Driver {
#define QUENCH_DECLARE(NAME, SYMBOL, ...) Result (*NAME)(__VA_ARGS__);
  QUENCH_DRIVER_FUNCTIONS(QUENCH_DECLARE)
#undef QUENCH_DECLARE
};

/// Fills in the functions, or gives the reason why it cannot.
const char *loadDriver(Driver &driver);

} // namespace quench::runtime::cuda
