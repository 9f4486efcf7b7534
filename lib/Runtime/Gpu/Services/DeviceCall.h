// The runtime's side of nd.device_call: its arguments, its working memory and its launches.
#pragma once

#include "lib/Runtime/Gpu/Gpu.h"
#include "lib/Runtime/Gpu/Kernels/Jobs.h"

namespace quench::runtime {

inline int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// After a failure of the instance, each step does nothing.
class DeviceCall {
public:
  /// The arguments are the result, the inputs, the numbers, the kernels' names and the source
  /// lines.
  DeviceCall(Instance *instance, const Value *arguments, int64_t count);
  DeviceCall(const DeviceCall &) = delete;
  DeviceCall &operator=(const DeviceCall &) = delete;
  ~DeviceCall();

  bool hasWork() const { return gpu && !instance->failed; }

  /// These take the arguments one after another.
  Tensor *nextTensor() { return asTensor(*next++); }
  bool hasNextTensor() const { return next->kind == QUENCH_TENSOR; }
  int64_t nextInteger() { return (next++)->as.integer; }
  double nextReal() { return (next++)->as.real; }
  const char *nextKernel() { return asString(*next++)->bytes(); }

  /// Dimensions that the tensor lacks come first, and do not move.
  template <int Rank>
  void describe(kernels::Strided<Rank> &described, Tensor *tensor) {
    described.data = addressOf(tensor);
    for (int32_t d = 0; d < tensor->rank(); ++d)
      described.strides[Rank - tensor->rank() + d] =
          tensor->dimensions()[d].stride * elementBytes(tensor->dtype());
  }

  /// Memory for this call's kernels. It can be asked for once.
  char *workspace(int64_t bytes);
  /// The counters that are zero between launches.
  uint32_t *counters() const { return reinterpret_cast<uint32_t *>(gpu->scratch); }

  template <typename Job>
  void launch(const char *kernel, int64_t blocks, int64_t sharedBytes, const Job &job,
              int64_t threads = kernels::kThreads) {
    launch({kernel, blocks, threads, sharedBytes, &job, sizeof job});
  }

  Tensor *const result;
  /// For the observer.
  int64_t operations = 0;

private:
  char *addressOf(Tensor *tensor);
  void launch(const Launch &launch);

  Instance *instance;
  const Value *next;
  const char *where;
  Gpu *gpu; ///< Null if the result is empty.
  Block *block = nullptr;
  int64_t bytes = 0;
  bool isTimed = false;
};

} // namespace quench::runtime
