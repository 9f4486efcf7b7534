// LibTorch draws no random numbers that nothing uses, which moves a seeded model's later ones.
#pragma once

#include <torch/csrc/jit/ir/ir.h>

namespace quench {

/// Whether the graph calls `manual_seed` or has a generator.
bool isSeeded(const std::shared_ptr<torch::jit::Graph> &graph);

/// The graph as LibTorch's executor inlines and prunes it, if that drops a draw or makes a constant
/// of a generator, whose stream then goes on across calls. Otherwise null.
std::shared_ptr<torch::jit::Graph> withoutDeadDraws(torch::jit::Graph &graph);

} // namespace quench
