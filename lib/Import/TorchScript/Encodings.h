// Takes apart the saved values that conversions/TsToNd/Values/Encoded.h holds as tuples.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <ATen/core/ivalue.h>

namespace quench {

/// Empty for a plain tensor, and for one that is not supported.
llvm::StringRef encodingOf(const at::Tensor &tensor);

/// Of a tensor with an encoding, or of a generator, as lib/Operators/core/nd.py lists them.
std::vector<c10::IValue> partsOf(const c10::IValue &value);

} // namespace quench
