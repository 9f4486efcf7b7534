// Compiles only if our declarations of the driver's interface agree with NVIDIA's cuda.h.
#include "lib/Runtime/Gpu/Driver.h"

// This has it declare the older version of each function too.
#define __CUDA_API_VERSION_INTERNAL // NOLINT(bugprone-reserved-identifier)
#include <cuda.h>

#include <type_traits>

using namespace quench::runtime::cuda;

/// Whether the two are passed alike: numbers of one size and sign, or pointers to such.
template <typename Ours, typename Theirs>
constexpr bool agree() {
  if constexpr (std::is_same_v<std::remove_const_t<Ours>, Handle>)
    return std::is_pointer_v<Theirs>;
  else if constexpr (std::is_same_v<Ours, const KernelNode>)
    return std::is_same_v<Theirs, const CUDA_KERNEL_NODE_PARAMS_v1>;
  else if constexpr (std::is_pointer_v<Ours> && !std::is_same_v<Ours, Theirs>)
    return agree<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  else
    return std::is_same_v<Ours, Theirs> ||
           (std::is_enum_v<Theirs> && sizeof(Ours) == sizeof(Theirs));
}

template <typename... Ours, typename... Theirs>
constexpr bool agree(Result (*)(Ours...), CUresult (*)(Theirs...)) {
  return (agree<Ours, Theirs>() && ...);
}

#define CHECK(NAME, SYMBOL, ...)                                                                   \
  static_assert(agree(decltype(Driver::NAME)(), decltype (&SYMBOL)()));
QUENCH_DRIVER_FUNCTIONS(CHECK)

constexpr int kPairs[][2] = {
    {Success, CUDA_SUCCESS},
    {InvalidValue, CUDA_ERROR_INVALID_VALUE},
    {OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY},
    {NotInitialized, CUDA_ERROR_NOT_INITIALIZED},
    {StubLibrary, CUDA_ERROR_STUB_LIBRARY},
    {NoDevice, CUDA_ERROR_NO_DEVICE},
    {InvalidDevice, CUDA_ERROR_INVALID_DEVICE},
    {InvalidContext, CUDA_ERROR_INVALID_CONTEXT},
    {UnsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION},
    {InvalidHandle, CUDA_ERROR_INVALID_HANDLE},
    {IllegalState, CUDA_ERROR_ILLEGAL_STATE},
    {NotFound, CUDA_ERROR_NOT_FOUND},
    {IllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS},
    {IllegalInstruction, CUDA_ERROR_ILLEGAL_INSTRUCTION},
    {MisalignedAddress, CUDA_ERROR_MISALIGNED_ADDRESS},
    {AssertionFailed, CUDA_ERROR_ASSERT},
    {CaptureUnsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED},
    {CaptureInvalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED},
    {kNonBlockingStream, CU_STREAM_NON_BLOCKING},
    {kUntimedEvent, CU_EVENT_DISABLE_TIMING},
    {kMappedMemory, CU_MEMHOSTALLOC_DEVICEMAP},
    {kNotCapturing, CU_STREAM_CAPTURE_STATUS_NONE},
    {kRelaxedCaptureMode, CU_STREAM_CAPTURE_MODE_RELAXED},
    {sizeof(KernelNode), sizeof(CUDA_KERNEL_NODE_PARAMS_v1)},
    {offsetof(KernelNode, blockX), offsetof(CUDA_KERNEL_NODE_PARAMS_v1, blockDimX)},
    {offsetof(KernelNode, sharedBytes), offsetof(CUDA_KERNEL_NODE_PARAMS_v1, sharedMemBytes)},
    {offsetof(KernelNode, extra), offsetof(CUDA_KERNEL_NODE_PARAMS_v1, extra)},
    {kMaxDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES},
    {kParameterBuffer, CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT},
    {kParameterBytes, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT},
    {kComputeCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
    {kComputeCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
};
static_assert([] {
  for (const auto &pair : kPairs)
    if (pair[0] != pair[1])
      return false;
  return true;
}());
