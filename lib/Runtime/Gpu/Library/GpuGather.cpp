#include "lib/Runtime/Gpu/Library/GpuGather.h"

template <typename T>
static void move(char *to, const char *from) {
  *reinterpret_cast<T *>(to) = *reinterpret_cast<const T *>(from);
}

extern "C" __attribute__((device_kernel)) void quench_gather(const quench::GpuGather job) {
  constexpr int64_t kThreads = quench::GpuGather::kThreads;
  int64_t first = __nvvm_read_ptx_sreg_ctaid_x() * kThreads + __nvvm_read_ptx_sreg_tid_x();
  for (int64_t i = first; i < job.count; i += __nvvm_read_ptx_sreg_nctaid_x() * kThreads) {
    int64_t place = 0;
    for (int64_t d = job.rank, rest = i; d-- > 0; rest /= job.sizes[d])
      place += rest % job.sizes[d] * job.strides[d];
    char *to = job.to + i * job.width;
    const char *from = job.from + place * job.width;
    if (job.width == 1)
      move<int8_t>(to, from);
    else if (job.width == 2)
      move<int16_t>(to, from);
    else if (job.width == 4)
      move<int32_t>(to, from);
    else
      move<int64_t>(to, from);
    if (job.width == 16)
      move<int64_t>(to + 8, from + 8);
  }
}
