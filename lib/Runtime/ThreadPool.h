// Runs a kernel's shares side by side. A thread gets the same share each time, so the weights that
// it reads stay in its own cache. One that is done early helps the others.
#pragma once

#include "lib/Runtime/Layout.h"
#include "lib/Runtime/Platform.h"

namespace quench::runtime {

class ThreadPool {
public:
  /// No thread starts before there is work for it.
  explicit ThreadPool(int32_t threads);

  /// A kernel that `streams` is bound by reading its weights.
  void run(Kernel *kernel, const void *arguments, int64_t work, bool streams);
  void stop();

private:
  struct Job;
  struct Worker;
  static void *serve(void *worker);
  void start();

  int32_t threads;
  void *memory = nullptr;
  Worker *workers = nullptr;
  Kernel *lastForwards = nullptr; ///< The last large kernel, unless it went backwards.
};

} // namespace quench::runtime
