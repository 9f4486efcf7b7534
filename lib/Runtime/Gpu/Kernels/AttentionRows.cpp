// Attention for few queries, as in a decoder's step: a block to each, or to each part of its keys.
// Keys and values go straight into registers, many at a time, so that few loads follow each other.
#include "lib/Runtime/Gpu/Kernels/Attention.h"

namespace quench::kernels {
namespace {

constexpr int kAhead = Attention::kKeysAhead, kWarps = kThreads / kLanes;

/// One feature of a softmax's weighted sum over some of the keys.
struct Part {
  float greatest, total, sum;
};

template <typename Floats>
Part joinParts(Floats parts, int count, int feature) {
  Part all{kHidden, 0, 0};
#pragma unroll 8
  for (int i = 0; i < count; ++i)
    all.greatest = max(all.greatest, parts[i * Attention::kPartFloats]);
#pragma unroll 8
  for (int i = 0; i < count; ++i, parts += Attention::kPartFloats) {
    float weight = weightOf(parts[0], all.greatest);
    all.total = fma(parts[1], weight, all.total);
    all.sum = fma(parts[2 + feature], weight, all.sum);
  }
  return all;
}

/// A team of lanes takes a key, and each lane one pack of its features.
template <typename T>
class Row {
public:
  explicit Row(const Attention &job) : job(job) {}

  void attend() {
    Pack packed[1];
    load(packed, job.query, query, query + 1);
    int visible = job.isCausal ? min(job.keys, job.queries) : job.keys;
    int begin = split * job.splitLength, end = begin + min(job.splitLength, visible - begin);
    // A warp's lanes stay together for their shuffles.
    for (int first = begin + warp() * (kLanes >> job.teamBits); first < end;
         first += teams * kAhead)
      takeKeys(packed[0], first + (lane() >> job.teamBits), end);

    joinTeams();
    barrier();
    int feature = min(thread(), job.result.features - 1);
    Part all = joinParts(shared.parts, kWarps, feature);
    if (job.splits > 1 && !joinSplits(all, feature))
      return;
    if (thread() < job.result.features)
      at<T>(matrixOf(job, job.result, matrix) + query * job.result.strides[3] +
            feature * job.result.strides[4]) = static_cast<T>(all.sum * normalizerOf(all.total));
  }

private:
  static constexpr int kPacked = sizeof(Pack) / sizeof(T);
  using Floats = Vector<float, kPacked>;

  struct Shared {
    float parts[kWarps * Attention::kPartFloats];
    uint32_t arrivals;
  };

  static Floats unpack(Pack pack) {
    return __builtin_convertvector(__builtin_bit_cast(Vector<T, kPacked>, pack), Floats);
  }

  /// This lane's pack of every `teams`th row from `first` on. Zeros stand for what is not there.
  template <int Count>
  void load(Pack (&packs)[Count], const Operand &tensor, int first, int end) const {
    char *start =
        matrixOf(job, tensor, matrix) + first * tensor.strides[3] + column * tensor.strides[4];
    int64_t step = teams * tensor.strides[3];
#pragma unroll
    for (int i = 0; i < Count; ++i)
      packs[i] = tensor.isAligned && column < tensor.features && first + i * teams < end
                     ? at<Pack>(start + i * step)
                     : Pack{};
    if (tensor.isAligned)
      return;
#pragma nounroll
    for (int next = column; next < column + kPacked; ++next, start += tensor.strides[4])
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        // Each element is shifted in from the top.
        Pack above = packs[i].yzww;
        above.w = next >= tensor.features || first + i * teams >= end ? 0
                  : sizeof(T) == 4 ? at<uint32_t>(start + i * step)
                                   : at<uint16_t>(start + i * step);
        packs[i] = sizeof(T) == 4 ? above : packs[i] >> 16 | above << 16;
      }
  }

  void takeKeys(Pack packedQuery, int first, int end) {
    Pack keys[kAhead], values[kAhead];
    load(keys, job.key, first, end);
    load(values, job.value, first, end);
    float scores[kAhead] = {}, biases[kAhead] = {};
    withBias<T>(job, [&](auto biasAt) {
      char *mask = matrixOf(job, job.mask, matrix) + query * job.mask.strides[3];
#pragma unroll
      for (int i = 0; i < kAhead; ++i)
        biases[i] = biasAt(mask + min(first + i * teams, end - 1) * job.mask.strides[4]);
    });
    Floats own = unpack(packedQuery);
#pragma unroll
    for (int i = 0; i < kAhead; ++i)
#pragma unroll
      for (int j = 0; j < kPacked; ++j)
        scores[i] = fma(own[j], unpack(keys[i])[j], scores[i]);
    for (int bit = 1; bit < team; bit *= 2)
#pragma unroll
      for (float &score : scores)
        score += across(score, bit);

    float most = greatest;
    int limit = job.isCausal ? min(end, query + 1) : end;
#pragma unroll
    for (int i = 0; i < kAhead; ++i) {
      scores[i] = (first + i * teams < limit ? scores[i] * job.scale : kHidden) + biases[i];
      most = max(most, scores[i]);
    }
    raiseGreatest(most);
#pragma unroll
    for (int i = 0; i < kAhead; ++i) {
      float weight = weightOf(scores[i], greatest);
      total += weight;
      sums = __builtin_elementwise_fma(Floats(weight), unpack(values[i]), sums);
    }
  }

  void raiseGreatest(float most) {
    float weight = weightOf(greatest, most);
    greatest = most;
    total *= weight;
    sums *= weight;
  }

  /// Leaves the warp's part in shared memory.
  void joinTeams() {
    float most = greatest;
    for (int bit = team; bit < kLanes; bit *= 2)
      most = max(most, across(most, bit));
    raiseGreatest(most);
    for (int bit = team; bit < kLanes; bit *= 2) {
      total += across(total, bit);
      sums += across(sums, bit);
    }
    QUENCH_SHARED float *part = shared.parts + warp() * Attention::kPartFloats;
    if (lane() == 0) {
      part[0] = greatest;
      part[1] = total;
    }
    if (lane() < team)
#pragma unroll
      for (int j = 0; j < kPacked; ++j)
        part[2 + column + j] = sums[j];
  }

  /// Whichever of a row's blocks ends last joins all their parts, in order. Gives whether this has.
  bool joinSplits(Part &all, int feature) {
    volatile float *parts = job.parts + row * job.splits * Attention::kPartFloats;
    volatile float *own = parts + split * Attention::kPartFloats;
    if (thread() == 0) {
      own[0] = all.greatest;
      own[1] = all.total;
    }
    if (thread() == feature)
      own[2 + feature] = all.sum;
    barrier();
    if (thread() == 0) {
      __nvvm_membar_gl();
      shared.arrivals = atomicAdd(job.arrivals + row, 1) + 1;
      __nvvm_membar_gl();
    }
    barrier();
    if (shared.arrivals < static_cast<uint32_t>(job.splits))
      return false;
    if (thread() == 0)
      job.arrivals[row] = 0;
    all = joinParts(parts, job.splits, feature);
    return true;
  }

  const Attention &job;
  QUENCH_SHARED Shared &shared = sharedAs<Shared, Attention::kRowSharedBytes>();
  uint32_t row = block() / job.splits, matrix = row / job.queries;
  int split = block() % job.splits, query = row % job.queries;
  int team = 1 << job.teamBits, teams = kThreads >> job.teamBits;
  int column = (thread() & (team - 1)) * kPacked;
  float greatest = kHidden, total = 0;
  Floats sums = 0;
};

} // namespace

QUENCH_KERNEL quench_attention_rows_f32(const Attention job) { Row<float>(job).attend(); }
QUENCH_KERNEL quench_attention_rows_f16(const Attention job) { Row<_Float16>(job).attend(); }
QUENCH_KERNEL quench_attention_rows_bf16(const Attention job) { Row<__bf16>(job).attend(); }

} // namespace quench::kernels
