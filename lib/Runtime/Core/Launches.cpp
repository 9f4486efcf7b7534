// Runs kernels on the CPU, and counts the work after which the caller is asked whether to go on.
#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime {

namespace {

template <typename Run>
void observed(Instance *instance, int64_t work, int64_t amount, const char *where, bool isMatmul,
              Run run) {
  instance->watch.count(work);
  // The work of a matmul exceeds its operations if it has so few rows that reading takes longer.
  bool streams = isMatmul && work > amount;
  if (!instance->observer)
    return run(streams);
  int64_t start = platform::nanoseconds();
  run(streams);
  QuenchLaunch launch{where, isMatmul ? amount : 0, isMatmul ? 0 : amount,
                      platform::nanoseconds() - start};
  instance->observer(instance->observerContext, &launch);
}

} // namespace

/// It cannot fail, so a cancelled call ends at its next allocation or poll.
extern "C" void quench_rt_launch(Instance *instance, Kernel *kernel, const void *arguments,
                                 int64_t work, int64_t amount, const char *where,
                                 int64_t isMatmul) {
  ThreadPool &pool = instance->pool;
  observed(instance, work, amount, where, isMatmul, [&](bool streams) {
    pool.run({kernel, arguments}, pool.threadsFor(work), work, streams);
  });
}

/// For an rt.launch with rows or scratch. It fails if there is no memory for that.
extern "C" void quench_rt_launch_stages(Instance *instance, Kernel *kernel, const void *arguments,
                                        int64_t work, int64_t amount, const char *where,
                                        int64_t isMatmul, int64_t rows, int64_t stages,
                                        int64_t scratchBytes) {
  if (rows == 0)
    return;
  ThreadPool &pool = instance->pool;
  constexpr int64_t kRowsForBalance = 4, kCacheLine = 64;
  int64_t threads = pool.threadsFor(work / stages);
  bool separates = stages > 1 && rows < kRowsForBalance * threads && rows % threads != 0;
  if (!separates) {
    threads = pool.threadsFor(work);
    threads = threads < rows ? threads : rows;
  }
  Task task{kernel, arguments, -1, nullptr, scratchBytes};
  void *memory = nullptr;
  if (scratchBytes > 0) {
    if (!(memory = instance->heap.allocate(threads * scratchBytes + kCacheLine))) {
      instance->failForMemory();
      return;
    }
    task.scratch = static_cast<char *>(memory) + -reinterpret_cast<uintptr_t>(memory) % kCacheLine;
    for (int64_t thread = 0; thread < threads; ++thread)
      *reinterpret_cast<int64_t *>(task.scratch + thread * scratchBytes) = 0;
  }
  observed(instance, work, amount, where, isMatmul, [&](bool streams) {
    if (!separates)
      return pool.run(task, threads, work, streams);
    for (task.stage = 0; task.stage < stages; ++task.stage)
      pool.run(task, threads, work / stages, streams);
  });
  instance->heap.free(memory);
}

/// Gives room for a host function's variables, or null after failing the instance. No host function
/// calls another, so they all share it.
extern "C" void *quench_rt_frame(Instance *instance, int64_t bytes) {
  if (bytes <= instance->frameBytes)
    return instance->frame;
  if (instance->frame)
    instance->heap.source.free(instance->frame);
  instance->frame = instance->heap.source.allocate(bytes);
  instance->frameBytes = instance->frame ? bytes : 0;
  if (!instance->frame)
    instance->failForMemory();
  return instance->frame;
}

QUENCH_SERVICE(poll) {
  instance->watch.count(0);
  instance->failIfCancelled();
  return kNone;
}

} // namespace quench::runtime
