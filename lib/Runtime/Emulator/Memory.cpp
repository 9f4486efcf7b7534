// The emulated GPU's memory. An address holds a bit that no valid one of x86-64 has, the number of
// its allocation, and an offset.
#include "lib/Runtime/Emulator/EmulatedDriver.h"

namespace quench::runtime::emulator {
namespace {

constexpr int kOffsetBits = 40;
constexpr uint64_t kTag = uint64_t{1} << 62, kMaxAllocations = 1 << 16;

struct Allocation {
  char *memory;
  size_t bytes;
  Allocation *nextPinned;
  bool isPinned;
  Moment lastUse;
};
Allocation allocations[kMaxAllocations], *pinned = nullptr;
uint64_t last = 0;
size_t usedBytes = 0;

uint64_t offsetOf(cuda::Pointer address) { return address % (uint64_t{1} << kOffsetBits); }

cuda::Pointer addressOf(const Allocation *allocation) {
  return kTag | static_cast<uint64_t>(allocation - allocations) << kOffsetBits;
}

Allocation *allocationAt(cuda::Pointer address, size_t bytes) {
  uint64_t number = (address ^ kTag) >> kOffsetBits;
  Allocation *found = number < kMaxAllocations ? &allocations[number] : nullptr;
  bool fits =
      found && found->memory && bytes <= found->bytes && offsetOf(address) <= found->bytes - bytes;
  return fits ? found : nullptr;
}

/// A freed number comes back as late as possible, so that its stale addresses are noticed.
Allocation *create(size_t bytes) {
  for (uint64_t tries = 0; tries < kMaxAllocations; ++tries)
    if (Allocation &place = allocations[++last % kMaxAllocations]; !place.memory) {
      place = {static_cast<char *>(platform::allocate(bytes)), bytes};
      if (place.memory)
        __builtin_memset(place.memory, 0xff, bytes); // As floats, these are NaN.
      return place.memory ? &place : nullptr;
    }
  return nullptr;
}

void destroy(Allocation &allocation) {
  platform::free(allocation.memory);
  allocation = {};
}

} // namespace

cuda::Result allocate(cuda::Pointer *memory, size_t bytes) {
  if (bytes == 0)
    return cuda::InvalidValue;
  auto limit = static_cast<size_t>(setting("QUENCH_EMULATED_MEMORY", int64_t{16} << 30));
  Allocation *made = usedBytes + bytes <= limit ? create(bytes) : nullptr;
  if (!made)
    return cuda::OutOfMemory;
  usedBytes += bytes;
  *memory = addressOf(made);
  return cuda::Success;
}

cuda::Result free(cuda::Pointer memory) {
  Allocation *allocation = allocationAt(memory, 0);
  if (!allocation || allocation->isPinned || offsetOf(memory) != 0)
    return cuda::InvalidValue;
  if (!wasWaitedFor(allocation->lastUse))
    noteFault(cuda::IllegalAddress);
  usedBytes -= allocation->bytes;
  destroy(*allocation);
  return cuda::Success;
}

cuda::Result allocatePinned(void **memory, size_t bytes) {
  Allocation *made = create(bytes);
  if (!made)
    return cuda::OutOfMemory;
  made->isPinned = true;
  made->nextPinned = pinned;
  pinned = made;
  *memory = made->memory;
  return cuda::Success;
}

cuda::Result freePinned(void *memory) {
  for (Allocation **link = &pinned; Allocation *each = *link; link = &each->nextPinned)
    if (each->memory == memory) {
      if (isInTransfer(memory, each->bytes)) {
        noteFault(cuda::IllegalAddress);
        return cuda::Success;
      }
      *link = each->nextPinned;
      destroy(*each);
      return cuda::Success;
    }
  return cuda::InvalidValue;
}

cuda::Pointer mappedAddress(const void *memory, size_t bytes) {
  const auto *first = static_cast<const char *>(memory);
  for (Allocation *each = pinned; each; each = each->nextPinned)
    if (first >= each->memory && first + bytes <= each->memory + each->bytes)
      return addressOf(each) + (first - each->memory);
  return 0;
}

bool isAllocated(cuda::Pointer address, size_t bytes) { return allocationAt(address, bytes); }

/// Even two reads on streams that are not ordered count as a race.
char *translate(cuda::Pointer address, size_t bytes) {
  Allocation *allocation = allocationAt(address, bytes);
  if (!allocation)
    return nullptr;
  char *memory = allocation->memory + offsetOf(address);
  if (allocation->isPinned)
    return deferWrite(memory, bytes);
  if (allocation->lastUse.tick != present.tick) {
    if (!isBeforeNow(allocation->lastUse))
      noteFault(cuda::IllegalState);
    allocation->lastUse = present;
  }
  return memory;
}

/// Every access of a kernel to global memory goes through this.
extern "C" char *quench_emulated_global(cuda::Pointer address, size_t bytes, size_t alignment) {
  char *memory = translate(address, bytes);
  if (!memory)
    fault(cuda::IllegalAddress);
  if (address & (alignment - 1))
    fault(cuda::MisalignedAddress);
  return memory;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" void __assertfail(cuda::Pointer message, const char *, unsigned, const char *, size_t) {
  if (Allocation *allocation = allocationAt(message, 1)) {
    const char *text = allocation->memory + offsetOf(message);
    platform::writeDiagnostic(text, __builtin_strlen(text));
    platform::writeDiagnostic("\n", 1);
  }
  fault(cuda::AssertionFailed);
}

} // namespace quench::runtime::emulator
