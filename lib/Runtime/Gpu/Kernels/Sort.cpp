// A stable radix sort, from the lowest digit up. Each thread looks after one value of the digit.
#include "lib/Runtime/Gpu/Kernels/Order.h"

namespace quench::kernels {
namespace {

constexpr int kWarps = kThreads / kLanes, kRounds = Sort::kTile / kThreads;

/// The lanes that are present or absent as this one is, and have its digit.
uint32_t peersOf(uint32_t digit, bool isPresent) {
  auto agreeing = [](bool truth) { return ballot(truth) ^ (truth ? 0 : UINT32_MAX); };
  uint32_t peers = agreeing(isPresent);
#pragma unroll
  for (int bit = 0; bit < kDigitBits; ++bit)
    peers &= agreeing(digit >> bit & 1);
  return peers;
}

/// One block's work on one segment and one digit.
template <typename Key>
class Pass {
public:
  Pass(const Sort &job, int shift) : job(job), shift(shift) {}

  /// How often the segment has this thread's digit.
  uint32_t count() {
    shared.starts[thread()] = 0;
    barrier();
#pragma unroll 4
    for (uint32_t place = begin + thread(); place < end; place += kThreads)
      atomicAdd(&shared.starts[digitOf(keyAt(place), shift)], 1);
    barrier();
    return shared.starts[thread()];
  }

  void distribute() {
    uint32_t inRow = 0, earlier = 0;
    if (job.segments == 1) {
      inRow = count();
    } else {
      const uint32_t *counts = job.counts + row * job.segments * kThreads + thread();
#pragma unroll 16
      for (uint32_t other = 0; other < job.segments; ++other) {
        earlier = other == segment ? inRow : earlier;
        inRow += counts[other * kThreads];
      }
    }
    uint32_t next = sumBefore(inRow, shared.room) + earlier;
    for (uint32_t first = begin; first < end; first += Sort::kTile) {
      int present = min<uint32_t>(Sort::kTile, end - first);
      next += sortTile(first, present, next);
      for (int i = thread(); i < present; i += kThreads)
        store(shared.moves[digitOf(shared.keys[i], shift)] + i, shared.keys[i], shared.origins[i]);
    }
    barrier();
  }

private:
  struct Shared {
    Key keys[Sort::kTile];
    uint32_t origins[Sort::kTile], inWarps[kWarps][kThreads], room[kWarps];
    uint32_t starts[kThreads]; ///< Of each digit in the sorted tile.
    uint32_t moves[kThreads];  ///< From there to its place in the row.
  };

  Key keyAt(uint32_t place) const { return at<Key>(keys + place * step); }

  void store(uint32_t rank, Key key, uint32_t origin) const {
    if (shift + kDigitBits == job.bits)
      return setPlace(job, row, rank, origin);
    reinterpret_cast<Key *>(isOdd ? job.odd.keys : job.even.keys)[rowStart + rank] = key;
    (isOdd ? job.odd.origins : job.even.origins)[rowStart + rank] = origin;
  }

  /// Orders a tile in shared memory. This thread's digit goes to `next` in the row; gives its
  /// count.
  uint32_t sortTile(uint32_t first, int present, uint32_t next) {
#pragma unroll
    for (int each = 0; each < kWarps; ++each)
      shared.inWarps[each][thread()] = 0;
    int rounds = (present + kThreads - 1) / kThreads;
    auto indexOf = [&](int round) { return (warp() * rounds + round) * kLanes + lane(); };
    auto has = [&](int round) { return round < rounds && indexOf(round) < present; };
    Key held[kRounds];
    uint32_t heldOrigins[kRounds], ranks[kRounds];
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      uint32_t place = first + indexOf(round);
      held[round] = has(round) ? keyAt(place) : 0;
      heldOrigins[round] = has(round) && shift > 0 ? origins[place] : place;
    }
    barrier();
#pragma unroll
    for (int round = 0; round < kRounds; ++round)
      ranks[round] = round < rounds ? rankInWarp(digitOf(held[round], shift), has(round)) : 0;
    barrier();
    uint32_t own = 0;
#pragma unroll
    for (int each = 0; each < kWarps; ++each) {
      uint32_t inWarp = shared.inWarps[each][thread()];
      shared.inWarps[each][thread()] = own;
      own += inWarp;
    }
    uint32_t start = sumBefore(own, shared.room);
    shared.starts[thread()] = start;
    shared.moves[thread()] = next - start;
    barrier();
#pragma unroll
    for (int round = 0; round < kRounds; ++round)
      if (uint32_t digit = digitOf(held[round], shift); has(round)) {
        uint32_t to = shared.starts[digit] + shared.inWarps[warp()][digit] + ranks[round];
        shared.keys[to] = held[round];
        shared.origins[to] = heldOrigins[round];
      }
    barrier();
    return own;
  }

  /// How many of the warp's earlier keys have this digit.
  uint32_t rankInWarp(uint32_t digit, bool isPresent) {
    uint32_t peers = peersOf(digit, isPresent), earlier = 0;
    int leader = __builtin_ctz(peers);
    if (isPresent && lane() == leader)
      earlier = atomicAdd(&shared.inWarps[warp()][digit], __builtin_popcount(peers));
    return across(earlier, lane() ^ leader) + __builtin_popcount(peers & ((1U << lane()) - 1));
  }

  const Sort &job;
  int shift;
  QUENCH_SHARED Shared &shared = sharedAs<Shared, Sort::kSharedBytes>();
  int64_t row = block() / job.segments, rowStart = row * job.length;
  uint32_t segment = block() % job.segments, begin = segment * job.segmentLength;
  uint32_t end = min<int64_t>(job.length, int64_t{begin} + job.segmentLength);

  // What the pass before has written.
  bool isOdd = shift / kDigitBits % 2;
  char *keys = shift == 0 ? job.keys.data + row * job.keys.strides[0]
                          : (isOdd ? job.even.keys : job.odd.keys) + rowStart * sizeof(Key);
  int64_t step = shift == 0 ? job.keys.strides[1] : sizeof(Key);
  const uint32_t *origins = (isOdd ? job.even.origins : job.odd.origins) + rowStart;
};

template <typename Key>
void countDigits(const Sort &job) {
  job.counts[int64_t{block()} * kThreads + thread()] = Pass<Key>(job, job.firstShift).count();
}

template <typename Key>
void sort(const Sort &job) {
  for (int shift = job.firstShift; shift < job.endShift; shift += kDigitBits)
    Pass<Key>(job, shift).distribute();
}

} // namespace

QUENCH_KERNEL quench_count_digits_32(const Sort job) { countDigits<uint32_t>(job); }
QUENCH_KERNEL quench_count_digits_64(const Sort job) { countDigits<uint64_t>(job); }
QUENCH_KERNEL quench_sort_32(const Sort job) { sort<uint32_t>(job); }
QUENCH_KERNEL quench_sort_64(const Sort job) { sort<uint64_t>(job); }

} // namespace quench::kernels
