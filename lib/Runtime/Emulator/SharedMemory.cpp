// A block's shared memory, and the asynchronous copies into it. The target of such a copy is full
// of NaNs until its thread has waited for it.
#include "lib/Abi/Grids.h"
#include "lib/Runtime/Emulator/Emulator.h"

extern "C" {
alignas(1024) char quench_shared[quench::runtime::kMaxSharedBytesWithWarpGroups];
char *quench_emulated_global(quench::runtime::cuda::Pointer address, size_t bytes,
                             size_t alignment);
}

namespace quench::runtime::emulator {
namespace {

constexpr uint32_t kMaxCopies = 256;

struct Copy {
  char *to;
  uint32_t bytes, group;
  char contents[16];
};

/// Those from `first` to `end` are under way, in a ring.
struct Copies {
  uint32_t first, end, group;
  Copy ring[kMaxCopies];
} copies[kMaxThreads];

size_t sharedBytes = 0;

} // namespace

void resetShared(size_t bytes, uint32_t threads) {
  __builtin_memset(quench_shared, 0xff, sharedBytes = bytes);
  for (uint32_t i = 0; bytes > 0 && i < threads; ++i)
    copies[i].first = copies[i].end = 0;
}

char *checkShared(char *address, size_t bytes, size_t alignment) {
  if (address < quench_shared || address + bytes > quench_shared + sharedBytes)
    fault(cuda::IllegalAddress);
  if (reinterpret_cast<uintptr_t>(address) & (alignment - 1))
    fault(cuda::MisalignedAddress);
  return address;
}

uint32_t sharedOffset(uint32_t address) {
  return (address - reinterpret_cast<uintptr_t>(quench_shared)) % (1 << 18);
}

char *sharedAt(uint32_t offset, size_t bytes) {
  return checkShared(quench_shared + offset, bytes, bytes);
}

extern "C" {

/// Every access to shared memory goes through this.
char *quench_emulated_shared(char *address, size_t bytes, size_t alignment) {
  return checkShared(address, bytes, alignment);
}

/// cp.async, which fills with zeros what it does not read.
void quench_emulated_copy(char *to, cuda::Pointer from, uint32_t bytes, uint32_t read) {
  Copies &own = copies[thread()];
  if (read > bytes || own.end - own.first == kMaxCopies)
    fault(cuda::IllegalInstruction);
  Copy &copy = own.ring[own.end++ % kMaxCopies] = {checkShared(to, bytes, bytes), bytes, own.group};
  if (read > 0)
    __builtin_memcpy(copy.contents, quench_emulated_global(from, read, bytes), read);
  __builtin_memset(to, 0xff, bytes);
}

void quench_emulated_commit_copies() { ++copies[thread()].group; }

/// Leaves so many of the latest groups under way.
void quench_emulated_wait_for_copies(uint32_t left) {
  for (Copies &own = copies[thread()]; own.first != own.end; ++own.first) {
    const Copy &copy = own.ring[own.first % kMaxCopies];
    if (own.group - copy.group <= left)
      break;
    __builtin_memcpy(copy.to, copy.contents, copy.bytes);
  }
}
}

} // namespace quench::runtime::emulator
