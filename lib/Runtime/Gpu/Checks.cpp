#include "lib/Runtime/Gpu/Checks.h"

namespace quench::runtime {

void Checks::open(Pinned memory) {
  flags = memory;
  __builtin_memset(flags.host, 0, kMaxPending);
}

cuda::Pointer Checks::add(String *message, const char *where) {
  pending[count] = {retain(message), where, instance->randomState};
  return flags.device + count++;
}

int32_t Checks::firstFailed() const {
  int32_t first = 0;
  while (first < count && !__atomic_load_n(flags.host + first, __ATOMIC_RELAXED))
    ++first;
  return first;
}

bool Checks::areDue() {
  constexpr int32_t kMaxRounds = 4096;
  return count > 0 && (++rounds >= kMaxRounds || firstFailed() < count);
}

void Checks::conclude() {
  if (int32_t first = firstFailed(); first < count) {
    __builtin_memset(flags.host, 0, count);
    failed = pending[first];
    instance->randomState = failed.randomState;
    instance->fail() << of(retain(failed.message));
  }
  while (count > 0)
    release(instance, pending[--count].message);
  rounds = 0;
}

void Checks::endCall() {
  if (!failed.message)
    return;
  instance->fail() << of(failed.message);
  instance->where = failed.where;
  release(instance, failed.message);
  failed = {};
}

} // namespace quench::runtime
