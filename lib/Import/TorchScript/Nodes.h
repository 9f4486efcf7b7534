// Lists the nodes of one of LibTorch's graphs.
#pragma once

#include <torch/csrc/jit/runtime/graph_iterator.h>

namespace quench {

/// Also those in nested blocks.
inline std::vector<torch::jit::Node *> nodesOf(std::shared_ptr<torch::jit::Graph> graph) {
  std::vector<torch::jit::Node *> all;
  torch::jit::DepthFirstGraphNodeIterator nodes(graph);
  while (torch::jit::Node *node = nodes.next())
    all.push_back(node);
  return all;
}

} // namespace quench
