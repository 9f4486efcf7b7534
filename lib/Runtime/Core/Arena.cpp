#include "lib/Runtime/Core/Arena.h"

namespace quench::runtime {

/// Addresses that are never touched cost nothing.
constexpr size_t kMinChunk = platform::kMinReservation;

bool Arena::grow(size_t bytes) {
  if constexpr (!platform::kTakesPagesBack) { // New pages then join an unused range before them.
    size_t size = (bytes + kMinChunk - 1) / kMinChunk * kMinChunk;
    void *memory = platform::reserve(size);
    if (memory) {
      liveBytes += size;
      free(memory, size);
    }
    return memory;
  }
  // Sizes that rise from call to call would otherwise leave smaller chunks behind.
  if (reservedBytes > 2 * (peakBytes + kMinChunk))
    trim();
  bytes += kGrain;
  size_t size = bytes < kMinChunk ? kMinChunk : bytes;
  void *memory = platform::reserve(size);
  if (!memory) {
    trim();
    memory = platform::reserve(size = bytes);
  }
  if (!memory)
    return false;
  chunks = new (memory) Range{chunks, size};
  reservedBytes += size;
  liveBytes += size - kGrain;
  free(static_cast<char *>(memory) + kGrain, size - kGrain);
  return true;
}

void *Arena::allocate(size_t bytes) {
  do {
    for (Range **link = &unused; Range *range = *link; link = &range->next)
      if (range->bytes >= bytes) {
        size_t rest = range->bytes - bytes;
        *link = rest ? new (range->end() - rest) Range{range->next, rest} : range->next;
        liveBytes += bytes;
        peakBytes = liveBytes > peakBytes ? liveBytes : peakBytes;
        return range;
      }
  } while (grow(bytes));
  return nullptr;
}

void Arena::free(void *memory, size_t bytes) {
  liveBytes -= bytes;
  Range *before = nullptr, *after = unused;
  for (; after && after < memory; after = after->next)
    before = after;
  Range *range = new (memory) Range{after, bytes};
  if (static_cast<void *>(range->end()) == after)
    *range = {after->next, bytes + after->bytes};
  if (before && before->end() == memory)
    *before = {range->next, before->bytes + range->bytes};
  else
    (before ? before->next : unused) = range;
}

void Arena::trim() {
  if constexpr (!platform::kTakesPagesBack)
    return;
  for (Range **link = &unused; Range *range = *link;) {
    Range **owner = &chunks;
    while (*owner && !((*owner)->end() == range->end() && (*owner)->bytes == range->bytes + kGrain))
      owner = &(*owner)->next;
    if (Range *chunk = *owner) {
      *link = range->next;
      *owner = chunk->next;
      reservedBytes -= chunk->bytes;
      platform::unreserve(chunk, chunk->bytes);
    } else {
      platform::discard(range + 1, range->bytes - sizeof(Range));
      link = &range->next;
    }
  }
}

} // namespace quench::runtime
