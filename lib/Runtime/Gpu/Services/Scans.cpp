// Shares a scan's lines among blocks, and starts it.
#include "lib/Runtime/Gpu/Services/DeviceCall.h"

namespace quench::runtime {

/// See `scanned_on_gpu` in lib/Operators/reductions/scans.py.
QUENCH_SERVICE(gpu_scan) {
  using kernels::kThreads, kernels::Scan;
  DeviceCall call(instance, args, count);
  if (!call.hasWork())
    return kNone;
  Scan job = Scan();
  call.describe(job.source, call.nextTensor());
  call.describe(job.result, call.result);
  const char *scanner = call.nextKernel(), *clearer = call.nextKernel();
  const Dimension *dimensions = call.result->dimensions();
  job.length = dimensions[1].size;
  job.inner = dimensions[2].size;
  job.lines = dimensions[0].size * job.inner;

  // A block takes several lines if they lie side by side, or if they are short. Four threads to a
  // line still move half a sector at once.
  int64_t mostLines = job.inner > 1 || job.length <= 4 ? kThreads : kThreads / 4;
  int64_t cells = kThreads * Scan::kBytesPerThread / elementBytes(call.result->dtype());
  while (1 << job.lineBits < kernels::min<int64_t>(job.inner, kernels::kLanes) ||
         (1 << job.lineBits < mostLines && cells >> (job.lineBits + 1) >= job.length))
    ++job.lineBits;
  int64_t groups = ceilDiv(job.lines, 1 << job.lineBits);
  int64_t tiles = ceilDiv(job.length, cells >> job.lineBits);
  job.tiles = tiles;

  if (tiles > 1) {
    for (int64_t level = tiles; level > 1; level = ceilDiv(level, kThreads >> job.lineBits))
      job.marksPerLine += level;
    int64_t words = 1 + job.lines * job.marksPerLine * Scan::kMarkWords;
    job.marks = reinterpret_cast<uint64_t *>(call.workspace(words * sizeof(uint64_t)));
    call.launch(clearer, ceilDiv(words, kThreads), 0, kernels::Clearing{job.marks, words});
  }
  call.launch(scanner, groups * tiles, Scan::kSharedBytes, job);
  return kNone;
}

} // namespace quench::runtime
