#include "lib/Runtime/ThreadPool.h"

namespace quench::runtime {
namespace {

/// Handing over a share takes about as long as this many operations on elements.
constexpr int64_t kLeastShare = 65536;
/// A worker waits about a millisecond before it sleeps, and lets other threads run meanwhile.
constexpr int kPausesPerYield = 256, kYieldsBeforeSleep = 128;
/// A share of this much work may read more than a core's cache holds, and is done in slices.
constexpr int64_t kLargeShare = 1 << 21, kSlices = 16;
constexpr int32_t kMaxThreads = 256;
constexpr size_t kCacheLine = 64;

enum State : int32_t { Idle, Asleep, Offered, Busy, Stopped };

int32_t read(int32_t *state) { return __atomic_load_n(state, __ATOMIC_ACQUIRE); }

bool change(int32_t *state, int32_t from, int32_t to) {
  return __atomic_compare_exchange_n(state, &from, to, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

void announce(int32_t *state, int32_t news) {
  if (__atomic_exchange_n(state, news, __ATOMIC_ACQ_REL) == Asleep)
    platform::wake(state);
}

void spin(int64_t round) { round % kPausesPerYield == 0 ? platform::yield() : platform::pause(); }

} // namespace

struct ThreadPool::Job {
  Kernel *kernel;
  const void *arguments;
  int64_t parts, slices;
  bool backwards;

  void run(int64_t part) const {
    for (int64_t i = 0; i < slices; ++i)
      kernel(arguments, part * slices + (backwards ? slices - 1 - i : i), parts * slices);
  }
};

struct alignas(kCacheLine) ThreadPool::Worker {
  int32_t state;
  int32_t callerCore;
  Job job;
  int64_t part;
  platform::Thread thread;
};

ThreadPool::ThreadPool(int32_t threads) : threads(threads > 0 ? threads : platform::coreCount()) {
  if (this->threads > kMaxThreads)
    this->threads = kMaxThreads;
}

void *ThreadPool::serve(void *argument) {
  Worker &worker = *static_cast<Worker *>(argument);
  for (int64_t round = 1;; ++round) {
    int32_t state = read(&worker.state);
    if (state == Stopped)
      return nullptr;
    if (state == Offered && change(&worker.state, Offered, Busy)) {
      platform::leaveCore(worker.callerCore);
      worker.job.run(worker.part);
      __atomic_store_n(&worker.state, Idle, __ATOMIC_RELEASE);
      round = 0;
    } else if (round < int64_t{kPausesPerYield} * kYieldsBeforeSleep) {
      spin(round);
    } else if (change(&worker.state, Idle, Asleep)) {
      while (read(&worker.state) == Asleep)
        platform::sleepWhile(&worker.state, Asleep);
      round = 0;
    }
  }
}

void ThreadPool::start() {
  memory = platform::allocate(threads * sizeof(Worker));
  auto address = reinterpret_cast<uintptr_t>(memory);
  workers = reinterpret_cast<Worker *>(static_cast<char *>(memory) + -address % kCacheLine);
  int32_t started = 0;
  while (memory && started < threads - 1) {
    Worker *worker = new (workers + started) Worker{};
    if (!platform::start(worker->thread, serve, worker))
      break;
    ++started;
  }
  threads = started + 1;
}

void ThreadPool::run(Kernel *kernel, const void *arguments, int64_t work, bool streams) {
  int64_t parts = work / kLeastShare;
  if (parts > 1 && threads > 1 && !memory)
    start();
  parts = parts < 1 ? 1 : parts < threads ? parts : threads;
  Job job{kernel, arguments, parts, 1, false};
  if (streams && work >= kLargeShare * parts) {
    // A recurrent layer reads the same weights at each step. Going back and forth starts each step
    // with those that are still in the cache.
    job.slices = kSlices;
    job.backwards = kernel == lastForwards;
    lastForwards = job.backwards ? nullptr : kernel;
  }
  if (parts == 1)
    return job.run(0);

  int32_t core = platform::currentCore();
  for (int64_t part = 1; part < parts; ++part) {
    Worker &worker = workers[part - 1];
    worker.callerCore = core;
    worker.job = job;
    worker.part = part;
    announce(&worker.state, Offered);
  }
  job.run(0);
  // A worker that has not begun is asleep, has lost its core, or was left behind by a fork.
  for (int64_t part = 1; part < parts; ++part)
    if (change(&workers[part - 1].state, Offered, Idle))
      job.run(part);
  for (int64_t part = 1; part < parts; ++part)
    for (int64_t round = 1; read(&workers[part - 1].state) == Busy; ++round)
      spin(round);
}

void ThreadPool::stop() {
  for (int32_t index = 0; memory && index < threads - 1; ++index) {
    announce(&workers[index].state, Stopped);
    platform::join(workers[index].thread);
  }
  platform::free(memory);
  memory = nullptr;
}

} // namespace quench::runtime
