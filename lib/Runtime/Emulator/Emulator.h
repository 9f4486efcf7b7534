// A stand-in for a GPU, which runs the kernels of `--target cuda-emulated` on one core.
#pragma once

#include "lib/Runtime/Emulator/Image.h"
#include "lib/Runtime/Gpu/Driver.h"
#include "lib/Runtime/Platform.h"

namespace quench::runtime::emulator {

//===-- Memory.cpp: addresses on the GPU are not valid on the host, nor the host's on the GPU -===//

cuda::Result allocate(cuda::Pointer *memory, size_t bytes);
cuda::Result free(cuda::Pointer memory);
/// Where these bytes really are, or null unless they lie in one allocation. That is then in use.
char *translate(cuda::Pointer address, size_t bytes);

/// The stand-in does its work at once, but a GPU may do it at any time until it is waited for.
/// These two say whether the allocation is used by such work, and that all of it has ended.
bool isInUse(cuda::Pointer memory);
void endUses();

//===-- PinnedMemory.cpp: the GPU reads it when a copy's turn comes, and not before -----------===//

void noteUpload(const void *from, size_t bytes);
/// Gives false if pinned memory has changed since its upload was asked for.
bool endUploads();

//===-- Threads.cpp ---------------------------------------------------------------------------===//

/// Runs all blocks, or those up to the first fault.
cuda::Result run(const EmulatedKernel &kernel, const void *parameters, uint32_t blocks,
                 uint32_t threads, size_t sharedBytes);
/// Ends the kernel from within one of its threads.
[[noreturn]] void fault(cuda::Result reason);

/// Each lane of the warp gives these words. Returns all lanes' when they have arrived.
constexpr int kLanes = 32, kWordsPerLane = 6;
using Words = uint32_t[kWordsPerLane];
const Words *exchange(const Words &mine);
uint32_t lane();
uint32_t thread();
constexpr int kMostThreads = 1024;

//===-- SharedMemory.cpp ----------------------------------------------------------------------===//

/// Before each block.
void resetShared(size_t bytes, uint32_t threads);
/// Faults unless these bytes are the block's, and so aligned.
char *checkShared(char *address, size_t bytes, size_t alignment);
/// What the low 18 bits of a shared address stand for.
uint32_t sharedOffset(uint32_t address);
char *sharedAt(uint32_t offset, size_t bytes);

/// A number from the environment, with which tests describe the GPU.
int64_t setting(const char *name, int64_t otherwise);

} // namespace quench::runtime::emulator
