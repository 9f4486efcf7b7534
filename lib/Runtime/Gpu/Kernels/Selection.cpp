// The first places of a stable order: by counting in short rows, and by radix selection in others.
#include "lib/Runtime/Gpu/Kernels/Order.h"

namespace quench::kernels {
namespace {

template <typename Keys>
int rankAmong(Keys keys, int count, int place) {
  auto own = keys(place);
  int rank = 0;
#pragma unroll 4
  for (int other = 0; other < count; ++other) {
    auto key = keys(other);
    rank += key < own || (key == own && other < place);
  }
  return rank;
}

/// Has a thread for each key.
template <typename Key>
void rank(const Order &job) {
  int64_t index = int64_t{block()} * kThreads + thread(), row = index / job.length;
  auto place = static_cast<int>(index - row * job.length);
  if (row < job.rows)
    setPlace(job, row, rankAmong([&](int i) { return keyAt<Key>(job, row, i); }, job.length, place),
             place);
}

/// One block's work on one tile. A thread holds a run of neighbouring keys.
template <typename Key>
class Tile {
public:
  explicit Tile(const Selection &job) : job(job) {
#pragma unroll
    for (int i = 0; i < kMaxRun; ++i)
      keys[i] = i < held ? keyAt<Key>(job, row, start + i) : 0;
  }

  void select() {
    int count = min<int>(job.count, present);
    keep(findBound(count));
    barrier();
    for (int i = thread(); i < count; i += kThreads) {
      uint32_t place = shared.places[i];
      uint32_t origin = job.origins ? job.origins[row * job.length + place] : place;
      if (job.tiles == 1) {
        setPlace(job, row, rankAmong([&](int j) -> Key { return shared.keys[j]; }, count, i),
                 origin);
      } else {
        int64_t to = row * job.keptLength + tile * job.count + i;
        reinterpret_cast<Key *>(job.kept.keys)[to] = shared.keys[i];
        job.kept.origins[to] = origin;
      }
    }
  }

private:
  static constexpr int kMaxRun = Selection::kTile / kThreads;

  /// The keys whose bits from `shift` up are below `high` stay, and the first `ties` with those.
  struct Bound {
    Key high;
    int shift;
    uint32_t ties;
  };

  struct Shared {
    Key keys[Selection::kMaxCount];
    uint32_t places[Selection::kMaxCount], counts[kThreads], room[kThreads / kLanes];
    uint32_t digit, ties, isExact;
  };

  Bound findBound(uint32_t count) {
    Bound bound{0, static_cast<int>(job.bits), count};
    do {
      bound.shift -= kDigitBits;
      shared.counts[thread()] = 0;
      barrier();
#pragma unroll
      for (int i = 0; i < kMaxRun; ++i)
        if (i < held && keys[i] >> bound.shift >> kDigitBits == bound.high)
          atomicAdd(&shared.counts[digitOf(keys[i], bound.shift)], 1);
      barrier();
      uint32_t own = shared.counts[thread()], before = sumBefore(own, shared.room);
      if (before < bound.ties && bound.ties <= before + own) {
        shared.digit = thread();
        shared.ties = bound.ties - before;
        shared.isExact = bound.ties == before + own;
      }
      barrier();
      bound.high = bound.high << kDigitBits | shared.digit;
      bound.ties = shared.ties;
    } while (bound.shift > 0 && !shared.isExact);
    return bound;
  }

  /// Moves the keys that stay into shared memory, in the order of their places.
  void keep(Bound bound) {
    constexpr uint32_t kTie = 1 << 16; // Both counts share a word.
    auto countOf = [&](int i) -> uint32_t {
      Key high = keys[i] >> bound.shift;
      return i >= held || high > bound.high ? 0 : high == bound.high ? kTie : 1;
    };
    uint32_t counts = 0;
#pragma unroll
    for (int i = 0; i < kMaxRun; ++i)
      counts += countOf(i);
    counts = sumBefore(counts, shared.room);
#pragma unroll
    for (int i = 0; i < kMaxRun; ++i) {
      if (countOf(i) == 1 || (countOf(i) == kTie && counts / kTie < bound.ties)) {
        uint32_t to = counts % kTie + min(counts / kTie, bound.ties);
        shared.keys[to] = keys[i];
        shared.places[to] = start + i;
      }
      counts += countOf(i);
    }
  }

  const Selection &job;
  QUENCH_SHARED Shared &shared = sharedAs<Shared, Selection::kSharedBytes>();
  int64_t row = block() / job.tiles, tile = block() % job.tiles;
  int present = min<int64_t>(Selection::kTile, job.length - tile * Selection::kTile);
  int run = (present + kThreads - 1) / kThreads, held = min(run, present - thread() * run);
  int64_t start = tile * Selection::kTile + thread() * run;
  Key keys[kMaxRun];
};

} // namespace

QUENCH_KERNEL quench_rank_32(const Order job) { rank<uint32_t>(job); }
QUENCH_KERNEL quench_rank_64(const Order job) { rank<uint64_t>(job); }
QUENCH_KERNEL quench_select_32(const Selection job) { Tile<uint32_t>(job).select(); }
QUENCH_KERNEL quench_select_64(const Selection job) { Tile<uint64_t>(job).select(); }

} // namespace quench::kernels
