#include "lib/Runtime/Gpu/Library/GpuCheck.h"

/// The driver supplies this. It prints its texts, and ends all work in the context.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" void __assertfail(const char *message, const char *file, unsigned line,
                             const char *function, size_t characterBytes);

extern "C" __attribute__((device_kernel)) void quench_check(const quench::GpuCheck job) {
  constexpr int64_t kThreads = quench::GpuCheck::kThreads;
  int64_t first = __nvvm_read_ptx_sreg_ctaid_x() * kThreads + __nvvm_read_ptx_sreg_tid_x();
  bool fails = false;
  for (int64_t i = first; i < job.count; i += __nvvm_read_ptx_sreg_nctaid_x() * kThreads)
    fails |= job.failsAt(i);
  if (fails && job.flag)
    *job.flag = 1;
  else if (fails)
    __assertfail(job.message, "quench", 0, quench::GpuCheck::kName, 1);
}
