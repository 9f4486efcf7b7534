// Starts the kernels that find the first places of each row's stable order.
#include "lib/Runtime/Gpu/Services/DeviceCall.h"

namespace quench::runtime {
namespace {

using kernels::Selection;
using kernels::Sort;

struct Buffers {
  kernels::Items even, odd;
  uint32_t *counts;
};

Buffers newBuffers(DeviceCall &call, int64_t items, int64_t keyBytes, int64_t counts) {
  char *keys = call.workspace(2 * items * keyBytes + (2 * items + counts) * sizeof(uint32_t));
  auto *origins = reinterpret_cast<uint32_t *>(keys + 2 * items * keyBytes);
  return {{keys, origins}, {keys + items * keyBytes, origins + items}, origins + 2 * items};
}

/// Each launch leaves at most an eighth of a long row.
void select(DeviceCall &call, const kernels::Order &order, int64_t keyBytes, const char *kernel) {
  Selection job = Selection();
  static_cast<kernels::Order &>(job) = order;
  int64_t tiles = ceilDiv(job.length, Selection::kTile);
  Buffers buffers = newBuffers(call, tiles > 1 ? job.rows * tiles * job.count : 0, keyBytes, 0);
  for (bool isOdd = false; job.tiles != 1; isOdd = !isOdd) {
    job.tiles = ceilDiv(job.length, Selection::kTile);
    int64_t inLast = job.length - (job.tiles - 1) * int64_t{Selection::kTile};
    job.kept = isOdd ? buffers.odd : buffers.even;
    job.keptLength = (job.tiles - 1) * job.count + kernels::min(job.count, inLast);
    call.launch(kernel, job.rows * job.tiles, Selection::kSharedBytes, job);
    job.keys = {job.kept.keys, {job.keptLength * keyBytes, keyBytes}};
    job.origins = job.kept.origins;
    job.length = job.keptLength;
  }
}

void sort(DeviceCall &call, const kernels::Order &order, int64_t keyBytes, const char *counter,
          const char *sorter) {
  // Each block reads the counts of all its row's segments, so more would cost more than they gain.
  constexpr int64_t kMaxSegments = 256, kEnoughBlocks = 512, kMaxTilesAlone = 2;
  Sort job = Sort();
  static_cast<kernels::Order &>(job) = order;
  int64_t tiles = ceilDiv(job.length, Sort::kTile);
  int64_t wanted =
      tiles <= kMaxTilesAlone ? 1 : kernels::min(kMaxSegments, ceilDiv(kEnoughBlocks, job.rows));
  job.segmentLength = ceilDiv(tiles, wanted) * Sort::kTile;
  job.segments = ceilDiv(job.length, job.segmentLength);
  int64_t blocks = job.rows * job.segments;
  Buffers buffers = newBuffers(call, job.rows * job.length, keyBytes,
                               job.segments > 1 ? blocks * kernels::kThreads : 0);
  job.even = buffers.even;
  job.odd = buffers.odd;
  job.counts = buffers.counts;
  for (; job.firstShift < job.bits; job.firstShift = job.endShift) {
    job.endShift = job.segments == 1 ? job.bits : job.firstShift + kernels::kDigitBits;
    if (job.segments > 1)
      call.launch(counter, blocks, Sort::kSharedBytes, job);
    call.launch(sorter, blocks, Sort::kSharedBytes, job);
  }
}

} // namespace

/// See `first_places` in lib/Operators/sorting/gpu_order.py.
QUENCH_SERVICE(gpu_order) {
  DeviceCall call(instance, args, count);
  if (!call.hasWork())
    return kNone;
  Tensor *keys = call.nextTensor();
  auto job = kernels::Order();
  job.rows = keys->dimensions()[0].size;
  job.length = keys->dimensions()[1].size;
  job.count = call.result->dimensions()[1].size;
  if (job.length > INT32_MAX)
    return instance->fail("a GPU cannot order a row of 2^31 elements or more");
  call.describe(job.keys, keys);
  call.describe(job.places, call.result);
  job.bits = call.nextInteger();
  bool ranks = call.nextInteger(), selects = call.nextInteger();
  const char *ranker = call.nextKernel(), *selector = call.nextKernel();
  const char *counter = call.nextKernel(), *sorter = call.nextKernel();
  if (ranks)
    call.launch(ranker, ceilDiv(job.rows * job.length, kernels::kThreads), 0, job);
  else if (selects)
    select(call, job, elementBytes(keys->dtype()), selector);
  else
    sort(call, job, elementBytes(keys->dtype()), counter, sorter);
  return kNone;
}

} // namespace quench::runtime
