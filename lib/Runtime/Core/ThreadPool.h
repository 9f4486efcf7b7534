// Runs a kernel's shares side by side. A thread gets the same share each time, so the weights that
// it reads stay in its own cache. One that is done early helps the others.
#pragma once

#include "lib/Abi/Layout.h"
#include "lib/Runtime/Core/Heap.h"

namespace quench::runtime {

class ThreadPool {
public:
  /// No thread starts before there is work for it.
  explicit ThreadPool(const QuenchOptions &options);

  /// A kernel that `streams` is bound by reading its weights.
  void run(Kernel *kernel, const void *arguments, int64_t work, bool streams);
  void stop();

private:
  struct Job;
  struct Worker;
  static void *serve(void *worker);
  void start();

  int32_t threads;
  Source source;
  decltype(QuenchOptions::parallel) parallel; ///< The caller's pool, in place of our workers.
  void *pool;
  void *memory = nullptr;
  Worker *workers = nullptr;
  Kernel *lastForwards = nullptr; ///< The last large kernel, unless it went backwards.
};

} // namespace quench::runtime
