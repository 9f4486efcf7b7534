// Runs a kernel's shares side by side. A thread gets the same share each time, so the weights that
// it reads stay in its own cache. One that is done early helps the others.
#pragma once

#include "lib/Abi/Layout.h"
#include "lib/Runtime/Core/Heap.h"

namespace quench::runtime {

/// What all threads of one launch share.
struct Task {
  Kernel *kernel;
  const void *arguments;
  int64_t stage = -1;
  char *scratch = nullptr;  ///< Has room for each of the threads.
  int64_t scratchBytes = 0; ///< For one.

  void run(int64_t thread, int64_t threads, int64_t part, int64_t parts) const {
    kernel(arguments, part, parts, threads, stage, scratch + thread * scratchBytes);
  }
};

class ThreadPool {
public:
  /// No thread starts before there is work for it.
  explicit ThreadPool(const QuenchOptions &options);

  /// How many threads this much work is worth. Starts them.
  int64_t threadsFor(int64_t work);
  /// On so many threads, and no more than `threadsFor` gives. A kernel that `streams` is bound by
  /// reading its weights.
  void run(const Task &task, int64_t parts, int64_t work, bool streams);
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
