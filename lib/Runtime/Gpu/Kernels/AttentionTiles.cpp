// Attention for many queries. A block keeps 64 of them, and the keys and values pass by in tiles:
// each is on its way into shared memory while the other is multiplied. The softmax is online, so
// the scores never leave the registers.
#include "lib/Runtime/Gpu/Kernels/AttentionProducts.h"

namespace quench::kernels {
namespace {

constexpr int kQueries = Attention::kTileQueries;

void waitForTiles() {
  __nvvm_cp_async_commit_group();
  __nvvm_cp_async_wait_group(0);
  barrier();
}

/// The heads have at most `Width` features, and zeros fill them up.
template <typename T, int Width>
class Queries {
  using Multiplier = Products<T, Width>;
  static constexpr int kKeys = Multiplier::kKeys, kPitch = Multiplier::kPitch;
  using Scores = Sums[kKeys / 8];

public:
  explicit Queries(const Attention &job) : job(job) {}

  void attend() {
    char *allKeys = matrixOf(job, job.key, matrix), *allValues = matrixOf(job, job.value, matrix);
    fetch<kQueries>(queries, job.query, matrixOf(job, job.query, matrix), firstQuery, job.queries);
    for (int first = -kKeys; first < end; first += kKeys) {
      Scores scores = {};
      if (first >= 0) {
        waitForTiles();
        fetch<kKeys>(values, job.value, allValues, first, end);
        Multiplier::score(scores, queries + 16 * warp() * kPitch, keys);
        waitForTiles();
      }
      if (first + kKeys < end)
        fetch<kKeys>(keys, job.key, allKeys, first + kKeys, end);
      if (first >= 0) {
        scaleAndMask(scores, first);
        weigh(scores);
        Multiplier::mix(sums, scores, values);
      }
    }
    waitForTiles();
    store();
  }

private:
  static constexpr int kPacked = sizeof(Pack) / sizeof(T);

  /// Shares out the tile in pieces of `Count` features.
  template <int Rows, int Count, typename Visit>
  static void forEachPiece(Visit visit) {
    constexpr unsigned kInRow = Width / Count, kRounds = Rows * kInRow / Attention::kTileThreads;
    constexpr int kUnrolled = Count == 1 ? 2 : kRounds;
    // Where a round has whole rows, a thread's feature is the same in each.
    constexpr bool kIsEven = Attention::kTileThreads % kInRow == 0;
#pragma unroll kUnrolled
    for (unsigned round = 0; round < kRounds; ++round) {
      unsigned done = round * Attention::kTileThreads, index = thread() + (kIsEven ? 0 : done);
      visit(index / kInRow + (kIsEven ? done / kInRow : 0), index % kInRow * Count);
    }
  }

  template <int Rows>
  static void fetch(Tile tile, const Operand &tensor, char *source, int first, int end) {
    source += first * tensor.strides[3];
    if (tensor.isAligned)
      return forEachPiece<Rows, kPacked>([&](int row, int feature) {
        char *from = source + row * tensor.strides[3] + feature * sizeof(T);
        __nvvm_cp_async_cg_shared_global_16(
            tile + row * kPitch + feature * sizeof(T),
            (__attribute__((address_space(1))) char *)from,
            row < end - first && feature < tensor.features ? int{sizeof(Pack)} : 0);
      });
    forEachPiece<Rows, 1>([&](int row, int feature) {
      at<T>(tile + row * kPitch + feature * sizeof(T)) =
          row < end - first && feature < tensor.features
              ? at<T>(source + row * tensor.strides[3] + feature * tensor.strides[4])
              : T{};
    });
  }

  /// Gives `visit` each score with its query and key, and stores what that gives.
  template <typename Visit>
  void update(Scores &scores, int first, Visit visit) const {
#pragma unroll
    for (int group = 0; group < kKeys / 8; ++group)
#pragma unroll
      for (int i = 0; i < 4; ++i)
        scores[group][i] = visit(scores[group][i], firstQuery + ownRow + i / 2 * 8,
                                 first + 8 * group + lane() % 4 * 2 + i % 2);
  }

  void scaleAndMask(Scores &scores, int first) const {
    update(scores, first, [&](float score, int, int) { return score * job.scale; });
    if (first + kKeys > (job.isCausal ? min(end, firstQuery) : end))
      update(scores, first, [&](float score, int query, int key) {
        return key < (job.isCausal ? min(end, query + 1) : end) ? score : kHidden;
      });
    withBias<T>(job, [&](auto biasAt) {
      update(scores, first, [&](float score, int query, int key) {
        return score + biasAt(mask + min(query, job.queries - 1) * job.mask.strides[3] +
                              min(key, end - 1) * job.mask.strides[4]);
      });
    });
  }

  /// Turns the scores into weights, and brings the earlier sums to the same scale.
  void weigh(Scores &scores) {
    Pair most = greatest;
#pragma unroll
    for (Sums group : scores)
      most = __builtin_elementwise_max(most, __builtin_elementwise_max(group.xz, group.yw));
    most = __builtin_elementwise_max(most, across(most, 1));
    most = __builtin_elementwise_max(most, across(most, 2));
    Pair earlier = {weightOf(greatest.x, most.x), weightOf(greatest.y, most.y)};
    greatest = most;
    totals *= earlier;
#pragma unroll
    for (Sums &group : sums)
      group *= earlier.xxyy;
#pragma unroll
    for (Sums &group : scores) {
      group = Sums{weightOf(group.x, most.x), weightOf(group.y, most.x), weightOf(group.z, most.y),
                   weightOf(group.w, most.y)};
      totals += group.xz + group.yw;
    }
  }

  /// The result passes through the queries' tile, so that it leaves in whole rows.
  void store() {
    totals += across(totals, 1);
    totals += across(totals, 2);
    Pair factors = {normalizerOf(totals.x), normalizerOf(totals.y)};
    using Stored = Vector<T, 2>;
#pragma unroll
    for (int group = 0; group < Width / 8; ++group) {
      Tile upper = queries + ownRow * kPitch + Multiplier::featureOf(group) * sizeof(T);
      at<Stored>(upper) = __builtin_convertvector(sums[group].xy * factors.x, Stored);
      at<Stored>(upper + 8 * kPitch) = __builtin_convertvector(sums[group].zw * factors.y, Stored);
    }
    barrier();
    job.result.isAligned ? copyOut<Pack>() : copyOut<T>();
  }

  template <typename Piece>
  void copyOut() const {
    const Operand &result = job.result;
    char *target = matrixOf(job, result, matrix) + firstQuery * result.strides[3];
    forEachPiece<kQueries, sizeof(Piece) == sizeof(T) ? 1 : kPacked>([&](int row, int feature) {
      if (row < job.queries - firstQuery && feature < result.features)
        at<Piece>(target + row * result.strides[3] + feature * result.strides[4]) =
            at<Piece>(queries + row * kPitch + feature * sizeof(T));
    });
  }

  /// A value for each of this lane's two rows.
  using Pair = Vector<float, 2>;

  const Attention &job;
  Tile queries = quench_shared, keys = queries + kQueries * kPitch, values = keys + kKeys * kPitch;
  uint32_t tiles = (job.queries + kQueries - 1) / kQueries, matrix = block() / tiles;
  /// Later queries may see more keys, and so start first.
  int firstQuery = (tiles - 1 - block() % tiles) * kQueries, ownRow = 16 * warp() + lane() / 4;
  int end = job.isCausal ? min(job.keys, min(job.queries, firstQuery + kQueries)) : job.keys;
  char *mask = matrixOf(job, job.mask, matrix);
  Pair greatest = kHidden, totals = 0;
  Sums sums[Width / 8] = {};
};

} // namespace

#define QUENCH_ATTENTION(NAME, T, WIDTH)                                                           \
  QUENCH_KERNEL quench_attention_tiles_##NAME##_##WIDTH(const Attention job) {                     \
    Queries<T, WIDTH>(job).attend();                                                               \
  }
#define QUENCH_ATTENTION_WIDTH(WIDTH)                                                              \
  QUENCH_ATTENTION(f32, float, WIDTH)                                                              \
  QUENCH_ATTENTION(f16, _Float16, WIDTH)                                                           \
  QUENCH_ATTENTION(bf16, __bf16, WIDTH)

QUENCH_ATTENTION_WIDTH(32)
QUENCH_ATTENTION_WIDTH(64)
QUENCH_ATTENTION_WIDTH(96)
QUENCH_ATTENTION_WIDTH(128)

} // namespace quench::kernels
