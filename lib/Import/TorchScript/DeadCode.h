// LibTorch's executor does not run an operator whose result nothing uses, so that cannot fail.
#pragma once

#include <torch/csrc/jit/ir/ir.h>

namespace quench {

/// Also inlines the calls whose results nothing uses, to leave only their checks and writes.
/// Gives whether the graph has changed.
bool removeDeadCode(std::shared_ptr<torch::jit::Graph> graph);

} // namespace quench
