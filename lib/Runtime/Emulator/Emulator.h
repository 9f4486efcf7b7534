// An emulator of a GPU, which runs the kernels of `--target cuda-emulated` on one core.
#pragma once

#include "lib/Runtime/Core/Platform.h"
#include "lib/Runtime/Emulator/Image.h"
#include "lib/Runtime/Gpu/Driver.h"

namespace quench::runtime::emulator {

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
constexpr int kMaxThreads = 1024;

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
