// All that the runtime needs from an operating system.
#pragma once

#include <stddef.h>
#include <stdint.h>

inline void *operator new(size_t, void *place) noexcept { return place; }

namespace quench::runtime::platform {

/// Aligned to 16 bytes; null without memory.
void *allocate(size_t bytes);
void free(void *memory);

/// WebAssembly's memory is one range that only grows.
#ifdef __wasm__
constexpr bool kTakesPagesBack = false;
#else
constexpr bool kTakesPagesBack = true;
#endif
constexpr size_t kLeastReservation = kTakesPagesBack ? size_t{64} << 20 : 1 << 16;

/// Whole pages, huge where the system allows; null without memory.
void *reserve(size_t bytes);
void unreserve(void *memory, size_t bytes);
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
  bool isHeld;
};

class Holding {
public:
  explicit Holding(Lock &lock) : lock(lock) {
    while (__atomic_test_and_set(&lock.isHeld, __ATOMIC_ACQUIRE))
      yield();
  }
  Holding(const Holding &) = delete;
  Holding &operator=(const Holding &) = delete;
  ~Holding() { __atomic_clear(&lock.isHeld, __ATOMIC_RELEASE); }

private:
  Lock &lock;
};

} // namespace quench::runtime::platform
