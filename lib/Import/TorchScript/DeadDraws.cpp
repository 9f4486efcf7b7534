#include "lib/Import/TorchScript/DeadDraws.h"

#include "lib/Import/TorchScript/Nodes.h"

#include <torch/csrc/jit/passes/constant_propagation.h>
#include <torch/csrc/jit/passes/dead_code_elimination.h>
#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/passes/lower_tuples.h>
#include <torch/csrc/jit/passes/peephole.h>

namespace quench {

namespace jit = torch::jit;

bool isSeeded(const std::shared_ptr<jit::Graph> &graph) {
  return std::ranges::any_of(nodesOf(graph), [](jit::Node *node) {
    return node->kind() == c10::aten::manual_seed ||
           (node->outputs().size() == 1 && node->output()->type()->cast<c10::GeneratorType>());
  });
}

std::shared_ptr<jit::Graph> withoutDeadDraws(jit::Graph &graph) {
  auto draws = [](jit::Node *node) {
    return node->isNondeterministic() || node->kind() == c10::Symbol::aten("Generator");
  };
  std::shared_ptr<jit::Graph> pruned = graph.copy();
  jit::Inline(*pruned);
  int64_t all = std::ranges::count_if(nodesOf(pruned), draws);
  if (all == 0)
    return nullptr;
  jit::ConstantPropagationImmutableTypes(pruned);
  jit::PeepholeOptimize(pruned, /*disable_shape_peepholes=*/true);
  jit::LowerSimpleTuples(pruned);
  jit::EliminateDeadCode(pruned);
  return std::ranges::count_if(nodesOf(pruned), draws) < all ? pruned : nullptr;
}

} // namespace quench
