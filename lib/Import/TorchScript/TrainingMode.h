// Notices a model that was saved without `eval()`.
#pragma once

#include <torch/csrc/jit/api/module.h>

namespace quench {

/// Whether some module is in training mode, and has code that this makes a difference to.
bool dependsOnTrainingMode(const torch::jit::Module &model);

} // namespace quench
