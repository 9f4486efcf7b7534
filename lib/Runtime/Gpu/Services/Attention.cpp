// Starts one of the kernels for scaled dot-product attention.
#include "lib/Runtime/Gpu/Services/DeviceCall.h"

namespace quench::runtime {
namespace {

using kernels::Attention;

constexpr int64_t kPackBytes = 16;

/// Counts from the last dimension, which is 0.
int64_t sizeOf(Tensor *tensor, int32_t fromEnd) {
  return fromEnd < tensor->rank() ? tensor->dimensions()[tensor->rank() - 1 - fromEnd].size : 1;
}

void describe(DeviceCall &call, Attention::Operand &operand, Tensor *tensor) {
  call.describe<5>(operand, tensor);
  int64_t bytes = elementBytes(tensor->dtype());
  operand.group = sizeOf(call.result, 2) / sizeOf(tensor, 2);
  operand.features = sizeOf(tensor, 0);
  uint64_t steps = reinterpret_cast<uintptr_t>(operand.data) | operand.features * bytes;
  for (int32_t d = 0; d < 4; ++d)
    steps |= sizeOf(tensor, 4 - d) > 1 ? operand.strides[d] : 0;
  operand.isAligned = operand.strides[4] == bytes && steps % kPackBytes == 0;
}

/// Gives the number of blocks.
int64_t shareRows(DeviceCall &call, Attention &job, int64_t rows) {
  // Joining the parts takes about as long as this many rounds of loads.
  constexpr int64_t kMaxRoundsAlone = 3, kMaxSplits = 64, kEnoughBlocks = 256;
  static_assert(kEnoughBlocks <= kScratchCounters);
  int64_t packed = kPackBytes / elementBytes(call.result->dtype());
  while (packed << job.teamBits < job.query.features || packed << job.teamBits < job.value.features)
    ++job.teamBits;
  int64_t step = (kernels::kThreads >> job.teamBits) * Attention::kKeysAhead;
  int64_t rounds = ceilDiv(job.isCausal ? kernels::min(job.keys, job.queries) : job.keys, step);
  job.splits = 1;
  job.splitLength = job.keys;
  if (rounds > kMaxRoundsAlone && rows < kEnoughBlocks) {
    int64_t each = ceilDiv(rounds, kernels::min(kMaxSplits, ceilDiv(kEnoughBlocks, rows)));
    job.splits = ceilDiv(rounds, each);
    job.splitLength = each * step;
    job.arrivals = call.counters();
    job.parts = reinterpret_cast<float *>(
        call.workspace(rows * job.splits * Attention::kPartFloats * sizeof(float)));
  }
  return rows * job.splits;
}

} // namespace

/// See `attended_on_gpu` in lib/Operators/nn/gpu_attention.py.
QUENCH_SERVICE(gpu_attention) {
  constexpr int64_t kMaxLength = 1 << 30;
  DeviceCall call(instance, args, count);
  if (!call.hasWork())
    return kNone;
  Tensor *query = call.nextTensor(), *key = call.nextTensor(), *value = call.nextTensor();
  if (sizeOf(query, 1) > kMaxLength || sizeOf(key, 1) > kMaxLength)
    return instance->fail("attention on a GPU takes at most 2^30 queries and keys");
  Attention job = Attention();
  describe(call, job.query, query);
  describe(call, job.key, key);
  describe(call, job.value, value);
  describe(call, job.result, call.result);
  job.mask.group = 1;
  if (call.hasNextTensor()) {
    Tensor *mask = call.nextTensor();
    call.describe<5>(job.mask, mask);
    job.maskBytes = elementBytes(mask->dtype());
  }
  job.innerBatch = sizeOf(query, 3);
  job.heads = sizeOf(query, 2);
  job.queries = sizeOf(query, 1);
  job.keys = sizeOf(key, 1);
  job.scale = static_cast<float>(call.nextReal());
  job.isCausal = call.nextInteger();
  bool byRows = call.nextInteger();
  int64_t width = call.nextInteger();
  const char *rowKernel = call.nextKernel(), *tileKernel = call.nextKernel();

  int64_t matrices = sizeOf(query, 4) * sizeOf(query, 3) * sizeOf(query, 2);
  call.operations = (job.isCausal ? 1 : 2) * matrices * job.queries * job.keys *
                    (job.query.features + job.value.features);
  if (byRows) {
    int64_t blocks = shareRows(call, job, matrices * job.queries);
    call.launch(rowKernel, blocks, Attention::kRowSharedBytes, job);
  } else {
    int bytes = elementBytes(query->dtype());
    int64_t tileRows = Attention::kTileQueries + 2 * Attention::tileKeys(bytes);
    call.launch(tileKernel, matrices * ceilDiv(job.queries, Attention::kTileQueries),
                tileRows * Attention::pitch(bytes, width), job, Attention::kTileThreads);
  }
  return kNone;
}

} // namespace quench::runtime
