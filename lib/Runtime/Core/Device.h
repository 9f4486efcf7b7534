// What the runtime asks of a GPU. Platforms/NoDevice.cpp answers for a model without one, and Gpu/
// with one.
//
// A tensor's `data` is an address on the host, and its owner may have a mirror on the GPU. Each
// side is brought up to date when it is next used. Each of these functions may fail the instance.
#pragma once

#include "lib/Runtime/Values/Objects.h"

namespace quench::runtime {

class Gpu;
enum class Side : uint8_t { Neither, Host, Device };

namespace device {

extern const char kTarget[];

/// Takes on a tensor in the caller's memory, on the GPU with this ordinal unless that is negative.
void adopt(Instance *instance, Tensor *tensor, int32_t ordinal);
/// Whether a new tensor this large, which kernels will fill, is to be given to `reserve`.
bool staysOffHost(Instance *instance, uint64_t bytes);
/// Gives the owner addresses on the host that take no memory until the host needs its elements.
bool reserve(Instance *instance, Tensor *owner, size_t bytes);
bool isReserved(Tensor *owner);
/// Frees the mirror of an owner that has one.
void forget(Instance *instance, Tensor *owner);

/// Where the tensor's first element can be read on the host, with all its owner's others.
char *readable(Instance *instance, Tensor *tensor);
/// The same, for a tensor that is known to be up to date there.
char *onHost(Tensor *tensor);
/// The host has filled this new owner.
void filled(Instance *instance, Tensor *owner);
/// Where the caller may read and write the tensor from now on.
char *share(Instance *instance, Tensor *tensor, Side side);

/// As QuenchApi::move_to_allocator. Gives what stands for the memory, or null.
void *moveOut(Instance *instance, Tensor *tensor, const QuenchDeviceAllocator &allocator);

/// Copies the source's elements, in the order of `walk`, to the start of a new owner. Gives false,
/// and does nothing, if there is no GPU.
bool gather(Instance *instance, Tensor *target, Tensor *source, const Dimension *walk);

/// Between these two, the caller does not touch the memory that it shares with the model.
void beginCall(Instance *instance, const Value *arguments, int64_t count);
void endCall(Instance *instance, Value result);

/// Submits what is queued, before control goes back to the caller.
void leave(Instance *instance);
QuenchGpuCounts countsOf(Instance *instance);

/// Frees the memory on the GPU that is kept for later calls.
void releaseMemory(Instance *instance);
void close(Instance *instance);

} // namespace device
} // namespace quench::runtime
