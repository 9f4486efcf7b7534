// Reads a safetensors file: the length of a JSON header, the header, and the tensors' elements.
#pragma once

#include "lib/Import/Weights/Weights.h"

namespace quench {

/// Throws a BadFile.
Weights readSafetensors(llvm::StringRef file);

} // namespace quench
