// Takes apart the objects in which LibTorch keeps quantised weights in its kernels' own formats.
#pragma once

#include <ATen/core/ivalue.h>

namespace quench {

bool isPackedWeights(const c10::ClassType &type);

/// The tuple that lib/Operators/quantized/*.py take in the object's place, if they know its kind.
std::optional<c10::IValue> unpackWeights(const c10::IValue &packed);

} // namespace quench
