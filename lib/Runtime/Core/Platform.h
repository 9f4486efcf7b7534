// All that the runtime needs from an operating system.
#pragma once

#include <stddef.h>
#include <stdint.h>

inline void *operator new(size_t, void *place) noexcept { return place; }

namespace quench::runtime::platform {

/// Aligned to 16 bytes; null without memory.
void *allocate(size_t bytes);
void free(void *memory);
/// Has what `free` was given return to the system.
void releaseFreed();

/// WebAssembly's memory is one range that only grows.
#ifdef __wasm__
constexpr bool kTakesPagesBack = false;
#else
constexpr bool kTakesPagesBack = true;
#endif
constexpr size_t kMinReservation = kTakesPagesBack ? size_t{64} << 20 : 1 << 16;

/// Whole pages, huge where the system allows; null without memory.
void *reserve(size_t bytes);
void unreserve(void *memory, size_t bytes);
/// Whole pages that cannot be used, and count against no limit on memory, until they are committed.
void *reserveAddresses(size_t bytes);
bool commit(void *memory, size_t bytes);
/// The contents of these reserved bytes are no longer needed.
void discard(void *memory, size_t bytes);

/// Null if the variable is not set.
const char *environment(const char *name);

void writeOutput(const char *text, size_t bytes);
void writeDiagnostic(const char *text, size_t bytes);
/// Writes the number as C's "%.*g" does in the "C" locale, and returns its length.
size_t formatReal(double value, int digits, char (&text)[32]);

/// Reads the number at the start of the text, as C's strtod does in the "C" locale.
double parseReal(const char *text, int64_t &length);

struct Thread {
  uintptr_t handle;
  int64_t process;
};
bool start(Thread &thread, void *(*body)(void *), void *argument);
void join(Thread &thread);

int64_t nanoseconds();
/// Bits that differ from process to process, and from time to time. They are no secret.
uint64_t entropy();

/// Differs between a process and the child of its fork. It makes no system call.
uint32_t forkCount();

/// How this thread rounds, and whether it flushes subnormal numbers.
uint64_t floatMode();
void setFloatMode(uint64_t mode);

/// The cores that this thread may run on, or fewer if the process has time only for fewer.
int32_t coreCount();
int32_t currentCore();
/// Moves this thread to another core, if it is on this one and may run elsewhere.
void leaveCore(int32_t core);
void pause();
void yield();
/// May return early.
void sleepWhile(int32_t *word, int32_t value);
void wake(int32_t *word);

/// For what all instances share, which no warm call on a CPU touches.
struct Lock {
  uint32_t holder; ///< One more than the holder's forkCount, or 0. A fork leaves a holder behind.
};

class Holding {
public:
  explicit Holding(Lock &lock) : lock(lock) {
    uint32_t mark = forkCount() + 1;
    while (__atomic_exchange_n(&lock.holder, mark, __ATOMIC_ACQUIRE) == mark)
      yield();
  }
  Holding(const Holding &) = delete;
  Holding &operator=(const Holding &) = delete;
  ~Holding() { __atomic_store_n(&lock.holder, 0, __ATOMIC_RELEASE); }

private:
  Lock &lock;
};

} // namespace quench::runtime::platform
