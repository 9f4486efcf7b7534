// What the attention kernels have in common: their element types, masks and softmax weights.
#pragma once

#include "lib/Runtime/Gpu/Kernels/Device.h"

namespace quench::kernels {

/// 16 bytes of neighbouring elements.
using Pack = Vector<uint32_t, 4>;
using Operand = Attention::Operand;

constexpr float kHidden = -__builtin_inff();

inline float max(float a, float b) { return __builtin_fmaxf(a, b); }
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }

/// The greatest score so far leaves NaN out, which then shows in its own weight.
inline float weightOf(float score, float greatest) {
  constexpr float kLog2E = 1.44269504088896340736F;
  return __nvvm_ex2_approx_ftz_f((score - (greatest == kHidden ? 0 : greatest)) * kLog2E);
}

/// What a row's weighted values are multiplied by. A query that sees nothing gives zeros.
inline float normalizerOf(float total) { return total == 0 ? 1 : 1 / total; }

/// The matrix of one head of one element of the batch.
inline char *matrixOf(const Attention &job, const Operand &tensor, uint32_t number) {
  uint32_t batch = number / job.heads;
  return tensor.data + batch / job.innerBatch * tensor.strides[0] +
         batch % job.innerBatch * tensor.strides[1] +
         number % job.heads / tensor.group * tensor.strides[2];
}

/// Calls `use` with a function from the address of a mask's element to what it adds to the score.
template <typename T, typename Use>
void withBias(const Attention &job, Use use) {
  if (job.maskBytes == 1)
    use([](char *element) { return at<uint8_t>(element) ? 0 : kHidden; });
  else if (job.maskBytes == 4)
    use([](char *element) { return at<float>(element); });
  else if (sizeof(T) == 2 && job.maskBytes == 2)
    use([](char *element) { return static_cast<float>(at<T>(element)); });
}

} // namespace quench::kernels
