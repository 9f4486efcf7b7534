// The platform layer over WebAssembly, with one thread. The loader supplies the imports.
#include "lib/Runtime/Core/Arena.h"

#define QUENCH_IMPORT(NAME) __attribute__((import_module("quench"), import_name(NAME)))

extern "C" {
QUENCH_IMPORT("write") void quench_write(bool isDiagnostic, const char *text, size_t bytes);
QUENCH_IMPORT("format") size_t quench_format(double value, int digits, char *text);
QUENCH_IMPORT("parse") double quench_parse(const char *text, int32_t *length);
QUENCH_IMPORT("now") double quench_milliseconds();
}

namespace quench::runtime::platform {

static Arena small;
constexpr size_t kHeader = 16;

void *allocate(size_t bytes) {
  bytes = (kHeader + bytes + Arena::kGrain - 1) / Arena::kGrain * Arena::kGrain;
  void *memory = small.allocate(bytes);
  return memory ? reinterpret_cast<char *>(new (memory) size_t{bytes}) + kHeader : nullptr;
}

void free(void *memory) {
  void *start = static_cast<char *>(memory) - kHeader;
  small.free(start, *static_cast<size_t *>(start));
}

void releaseFreed() {}

void *reserve(size_t bytes) {
  constexpr size_t kPage = 1 << 16;
  size_t first = __builtin_wasm_memory_grow(0, bytes / kPage);
  return first == SIZE_MAX ? nullptr : reinterpret_cast<void *>(first * kPage);
}

void writeOutput(const char *text, size_t bytes) { quench_write(false, text, bytes); }
void writeDiagnostic(const char *text, size_t bytes) { quench_write(true, text, bytes); }

size_t formatReal(double value, int digits, char (&text)[32]) {
  return quench_format(value, digits, text);
}

double parseReal(const char *text, int64_t &length) {
  int32_t taken = 0;
  double value = quench_parse(text, &taken);
  length = taken;
  return value;
}

int64_t nanoseconds() { return static_cast<int64_t>(quench_milliseconds() * 1e6); }
uint64_t entropy() { return nanoseconds(); }

bool start(Thread &, void *(*)(void *), void *) { return false; }
void join(Thread &) {}
uint32_t forkCount() { return 0; }
uint64_t floatMode() { return 0; }
void setFloatMode(uint64_t) {}
int32_t coreCount() { return 1; }
int32_t currentCore() { return 0; }
void leaveCore(int32_t) {}
void pause() {}
void yield() {}
void sleepWhile(int32_t *, int32_t) {}
void wake(int32_t *) {}

} // namespace quench::runtime::platform
