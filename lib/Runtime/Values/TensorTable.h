// Prints a tensor as LibTorch's `str` does: a table of its elements, and then its type.
#pragma once

#include "lib/Runtime/Values/Text.h"

namespace quench::runtime {

/// `data` is where the host can read the first element.
void addTensorTable(Text &text, Tensor *tensor, const char *data);

} // namespace quench::runtime
