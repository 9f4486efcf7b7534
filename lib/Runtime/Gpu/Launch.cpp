// Starts the model's kernels on the GPU, and the runtime's own.
#include "lib/Runtime/Gpu/Library/GpuGather.h"
#include "lib/Runtime/Gpu/Mirror.h"

namespace quench::runtime {

/// The frame holds a handle for each tensor, which becomes its address on the GPU.
extern "C" void quench_rt_launch_grids(Instance *instance, const GpuKernel *kernel, uint64_t *frame,
                                       int64_t, int64_t amount, const char *where,
                                       int64_t isMatmul) {
  Gpu *gpu = Gpu::of(instance);
  if (!gpu)
    return;
  size_t count = __builtin_strlen(kernel->roles);
  auto *parameters = static_cast<uint64_t *>(__builtin_alloca((count + 1) * sizeof(uint64_t)));
  for (size_t i = 0; i < count && !instance->failed; ++i)
    parameters[i] = kernel->roles[i] == GpuKernel::Number
                        ? frame[i]
                        : onDevice(instance, reinterpret_cast<Tensor *>(frame[i]),
                                   kernel->roles[i] == GpuKernel::Written);
  parameters[count] = gpu->scratch;
  if (instance->observer)
    gpu->startTiming();
  const auto *grids = reinterpret_cast<const Grid *>(kernel + 1);
  for (const Grid *grid = grids; grid < grids + kernel->gridCount && !instance->failed; ++grid)
    if (int64_t blocks =
            grid->needsWarpGroups && !gpu->hasWarpGroups() ? 0 : grid->blocks(parameters)) {
      gpu->launch({grid->name, blocks, grid->threads, grid->sharedBytes, parameters,
                   (count + 1) * sizeof(uint64_t)});
      grid += grid->replaces;
    }
  if (instance->observer)
    gpu->stopTiming({where, isMatmul ? amount : 0, isMatmul ? 0 : amount});
}

bool device::gather(Instance *instance, Tensor *target, Tensor *source, const Dimension *walk) {
  constexpr int64_t kMaxBlocks = 1 << 16;
  Gpu *gpu = Gpu::of(instance);
  if (!gpu)
    return true;
  GpuGather job{reinterpret_cast<char *>(onDevice(instance, target, /*writes=*/true)),
                reinterpret_cast<char *>(onDevice(instance, source, /*writes=*/false)),
                elementBytes(source->dtype()), 1, source->rank()};
  for (int32_t d = 0; d < source->rank(); ++d) {
    job.count *= job.sizes[d] = walk[d].size;
    job.strides[d] = walk[d].stride;
  }
  int64_t blocks = (job.count + GpuGather::kThreads - 1) / GpuGather::kThreads;
  if (!instance->failed)
    gpu->launch({GpuGather::kName, blocks < kMaxBlocks ? blocks : kMaxBlocks, GpuGather::kThreads,
                 0, &job, sizeof job});
  return true;
}

} // namespace quench::runtime
