// The platform layer over Linux and its C library.
#include "lib/Runtime/Core/Platform.h"
#include "lib/Runtime/Platforms/LinuxQuota.h"

#include <linux/futex.h>
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// What pthread_atfork and a library's start files call. A model is linked with neither.
extern "C" int __register_atfork(void (*before)(), void (*parent)(), void (*child)(),
                                 void *library);
extern "C" void __cxa_finalize(void *library);

namespace quench::runtime::platform {

void *allocate(size_t bytes) { return malloc(bytes); }
void free(void *memory) { ::free(memory); }
void releaseFreed() { malloc_trim(0); }

void *reserve(size_t bytes) {
  void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    return nullptr;
  madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

void *reserveAddresses(size_t bytes) {
  void *memory = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory == MAP_FAILED ? nullptr : memory;
}

bool commit(void *memory, size_t bytes) {
  madvise(memory, bytes, MADV_HUGEPAGE);
  return mprotect(memory, bytes, PROT_READ | PROT_WRITE) == 0;
}

void unreserve(void *memory, size_t bytes) { munmap(memory, bytes); }

void discard(void *memory, size_t bytes) {
  size_t page = sysconf(_SC_PAGESIZE), skipped = -reinterpret_cast<uintptr_t>(memory) % page;
  if (bytes >= skipped + page)
    madvise(static_cast<char *>(memory) + skipped, (bytes - skipped) / page * page, MADV_DONTNEED);
}

const char *environment(const char *name) { return getenv(name); }

void writeOutput(const char *text, size_t bytes) {
  fwrite(text, 1, bytes, stdout);
  fflush(stdout);
}
void writeDiagnostic(const char *text, size_t bytes) { fwrite(text, 1, bytes, stderr); }

size_t formatReal(double value, int digits, char (&text)[32]) {
  size_t length = snprintf(text, sizeof text, "%.*g", digits, value);
  for (size_t i = 0; i < length; ++i)
    if (text[i] == ',')
      text[i] = '.';
  return length;
}

double parseReal(const char *text, int64_t &length) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  char *end = nullptr;
  double value = strtod_l(text, &end, plain);
  freelocale(plain);
  length = end - text;
  return value;
}

bool start(Thread &thread, void *(*body)(void *), void *argument) {
  thread.process = getpid();
  return pthread_create(&thread.handle, nullptr, body, argument) == 0;
}

void join(Thread &thread) {
  if (thread.process == getpid()) // The child of a fork has no such thread.
    pthread_join(thread.handle, nullptr);
}

int64_t nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

uint64_t entropy() { return nanoseconds() ^ static_cast<uint64_t>(getpid()) << 40; }

static uint32_t forks = 0;

__attribute__((constructor)) static void countForks() {
  __register_atfork(nullptr, nullptr, [] { ++forks; }, &forks);
}
__attribute__((destructor)) static void stopCountingForks() { __cxa_finalize(&forks); }

uint32_t forkCount() { return forks; }

#ifdef __x86_64__
uint64_t floatMode() {
  constexpr uint32_t kExceptionFlags = 0x3f;
  return __builtin_ia32_stmxcsr() & ~kExceptionFlags;
}
void setFloatMode(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<uint32_t>(mode)); }
#else
uint64_t floatMode() { return __builtin_arm_rsr64("fpcr"); }
void setFloatMode(uint64_t mode) { __builtin_arm_wsr64("fpcr", mode); }
#endif

int32_t coreCount() {
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : sysconf(_SC_NPROCESSORS_ONLN);
  return static_cast<int32_t>(limitToQuota(cores, "/proc/self/cgroup", "/proc/self/mountinfo"));
}

int32_t currentCore() { return sched_getcpu(); }

void leaveCore(int32_t core) {
  cpu_set_t allowed;
  if (core < 0 || sched_getcpu() != core || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (CPU_COUNT(&others) > 0 && sched_setaffinity(0, sizeof others, &others) == 0)
    sched_setaffinity(0, sizeof allowed, &allowed);
}

void pause() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __builtin_arm_yield();
#endif
}

void yield() { sched_yield(); }

void sleepWhile(int32_t *word, int32_t value) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, nullptr, nullptr, 0);
}
void wake(int32_t *word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0); }

} // namespace quench::runtime::platform
