#include "lib/Runtime/Core/ThreadPool.h"

namespace quench::runtime {
namespace {

/// Handing over a share takes about as long as this many operations on elements.
constexpr int64_t kMinShare = 65536;
/// A worker waits about a millisecond before it sleeps, and lets other threads run meanwhile.
constexpr int kPausesPerYield = 256, kYieldsBeforeSleep = 128;
/// A large share is cut into slices, so that a thread on a faster core can take over some.
constexpr int64_t kMinSlice = 1 << 19, kMaxSlices = 8;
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

/// Has a thread round as the caller does, for as long as it does the caller's work.
class FloatMode {
public:
  explicit FloatMode(uint64_t wanted) : own(platform::floatMode()), differs(wanted != own) {
    if (differs)
      platform::setFloatMode(wanted);
  }
  FloatMode(const FloatMode &) = delete;
  FloatMode &operator=(const FloatMode &) = delete;
  ~FloatMode() {
    if (differs)
      platform::setFloatMode(own);
  }

private:
  uint64_t own;
  bool differs;
};

} // namespace

struct ThreadPool::Job {
  Task task;
  int64_t parts, slices;
  bool backwards;
  uint64_t floatMode;
};

/// The first is the caller's own, and has no thread.
struct ThreadPool::Worker {
  alignas(kCacheLine) int32_t state;
  int32_t callerCore;
  const char *arguments; ///< The job's, for a thread that has not yet taken it.
  Job job;
  int64_t part;
  platform::Thread thread;
  /// The slices of this part that nobody has begun: the first, and in the upper half the end.
  alignas(kCacheLine) uint64_t untaken;

  /// Each line takes long to come from the caller's core, so all set out together.
  void fetchJob() {
    constexpr size_t kArgumentLines = 3;
    __builtin_prefetch(&job.floatMode);
    const char *first = __atomic_load_n(&arguments, __ATOMIC_RELAXED);
    for (size_t line = 0; line < kArgumentLines; ++line)
      __builtin_prefetch(first + line * kCacheLine);
  }

  void runSlice(const Job &work, int64_t slice, int64_t thread) const {
    work.task.run(thread, work.parts,
                  part * work.slices + (work.backwards ? work.slices - 1 - slice : slice),
                  work.parts * work.slices);
  }

  /// The owner works from the front, and the others from the back.
  void runUntaken(const Job &work, int64_t thread) {
    bool isOwner = thread == part;
    constexpr uint64_t kHalf = uint64_t{1} << 32;
    uint64_t range = __atomic_load_n(&untaken, __ATOMIC_RELAXED);
    while (range % kHalf < range / kHalf)
      if (uint64_t rest = isOwner ? range + 1 : range - kHalf; __atomic_compare_exchange_n(
              &untaken, &range, rest, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        runSlice(work, static_cast<int64_t>(isOwner ? range % kHalf : rest / kHalf), thread);
        range = rest;
      }
  }

  void run(const Job &work) {
    if (work.slices == 1)
      return work.task.run(part, work.parts, part, work.parts);
    for (int64_t i = 0; i < work.parts; ++i)
      this[(part + i) % work.parts - part].runUntaken(work, part);
  }
};

ThreadPool::ThreadPool(const QuenchOptions &options)
    : threads(options.threads > 0 ? options.threads : platform::coreCount()), source(options),
      parallel(options.parallel), pool(options.pool) {
  if (threads > kMaxThreads)
    threads = kMaxThreads;
}

void *ThreadPool::serve(void *argument) {
  Worker &worker = *static_cast<Worker *>(argument);
  for (int64_t round = 1;; ++round) {
    int32_t state = read(&worker.state);
    if (state == Stopped)
      return nullptr;
    if (state == Offered)
      worker.fetchJob();
    if (state == Offered && change(&worker.state, Offered, Busy)) {
      platform::leaveCore(worker.callerCore);
      FloatMode mode(worker.job.floatMode);
      worker.run(worker.job);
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
  memory = source.allocate((threads + 1) * sizeof(Worker));
  auto address = reinterpret_cast<uintptr_t>(memory);
  workers = reinterpret_cast<Worker *>(static_cast<char *>(memory) + -address % kCacheLine);
  int32_t ready = 0;
  for (; memory && ready < threads; ++ready) {
    Worker *worker = new (workers + ready) Worker{.part = ready};
    if (ready > 0 && !platform::start(worker->thread, serve, worker))
      break;
  }
  threads = ready > 0 ? ready : 1;
}

int64_t ThreadPool::threadsFor(int64_t work) {
  int64_t parts = work / kMinShare;
  if (parts > 1 && threads > 1 && !memory && !parallel)
    start();
  return parts < 1 ? 1 : parts < threads ? parts : threads;
}

void ThreadPool::run(const Task &task, int64_t parts, int64_t work, bool streams) {
  if (parts == 1 && !streams)
    return task.run(0, 1, 0, 1);
  int64_t slices = work / kMinSlice / parts;
  Job job{task, parts, slices < 1 ? 1 : slices < kMaxSlices ? slices : kMaxSlices, false};

  if (streams && job.slices > 1) {
    // A recurrent layer reads the same weights at each step. Going back and forth starts each step
    // with those that are still in the cache.
    job.backwards = task.kernel == lastForwards;
    lastForwards = job.backwards ? nullptr : task.kernel;
  }
  if (parts == 1) {
    for (int64_t slice = 0; slice < job.slices; ++slice)
      task.run(0, 1, job.backwards ? job.slices - 1 - slice : slice, job.slices);
    return;
  }

  job.floatMode = platform::floatMode();
  if (parallel) {
    auto share = [](void *argument, int64_t part) {
      const Job &work = *static_cast<Job *>(argument);
      FloatMode mode(work.floatMode);
      work.task.run(part, work.parts, part, work.parts);
    };
    return parallel(pool, share, &job, parts);
  }

  for (int64_t part = 0; part < parts && job.slices > 1; ++part)
    workers[part].untaken = static_cast<uint64_t>(job.slices) << 32;
  int32_t core = platform::currentCore();
  for (int64_t part = 1; part < parts; ++part) {
    workers[part].callerCore = core;
    workers[part].job = job;
    __atomic_store_n(&workers[part].arguments, static_cast<const char *>(task.arguments),
                     __ATOMIC_RELAXED);
    announce(&workers[part].state, Offered);
  }
  workers[0].run(job);
  // A worker that has not begun is asleep, has lost its core, or was left behind by a fork.
  for (int64_t part = 1; part < parts; ++part)
    if (read(&workers[part].state) == Offered && change(&workers[part].state, Offered, Idle))
      workers[part].run(job);
  for (int64_t part = 1; part < parts; ++part)
    for (int64_t round = 1; read(&workers[part].state) == Busy; ++round)
      spin(round);
}

void ThreadPool::stop() {
  for (int32_t index = 1; memory && index < threads; ++index) {
    announce(&workers[index].state, Stopped);
    platform::join(workers[index].thread);
  }
  if (memory)
    source.free(memory);
  memory = nullptr;
}

} // namespace quench::runtime
