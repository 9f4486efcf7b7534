#include "lib/Reader/DeadCode.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/passes/constant_propagation.h>
#include <torch/csrc/jit/passes/dead_code_elimination.h>
#include <torch/csrc/jit/passes/inliner.h>
#include <torch/csrc/jit/runtime/graph_iterator.h>

#include <ranges>

namespace quench {

namespace jit = torch::jit;

static std::vector<jit::Node *> unusedCalls(std::shared_ptr<jit::Graph> &graph) {
  std::vector<jit::Node *> calls;
  jit::DepthFirstGraphNodeIterator nodes(graph);
  while (jit::Node *node = nodes.next())
    if ((node->kind() == c10::prim::CallFunction || node->kind() == c10::prim::CallMethod) &&
        !node->output()->hasUses() && !node->output()->type()->cast<c10::NoneType>() &&
        jit::tryToGraphFunction(node))
      calls.push_back(node);
  return calls;
}

/// LibTorch's own inliner notes no caller on a node without results, such as a `raise`.
static void inlineUnused(jit::Node *call) {
  jit::GraphFunction *callee = jit::tryToGraphFunction(call);
  std::vector<jit::InlinedCallStackEntry> callers;
  if (std::optional<jit::InlinedCallStackPtr> stack = call->callstack())
    callers = (*stack)->vec();
  callers.emplace_back(callee, call->sourceRange(), std::nullopt);

  std::shared_ptr<jit::Graph> body = callee->graph()->copy();
  jit::DepthFirstGraphNodeIterator nodes(body);
  while (jit::Node *node = nodes.next())
    for (const auto &[function, range, module] : std::views::reverse(callers))
      if (std::optional<jit::InlinedCallStackPtr> inner = node->callstack())
        node->setCallStack(c10::make_intrusive<jit::InlinedCallStack>(*inner, function, range));
      else
        node->setCallStack(c10::make_intrusive<jit::InlinedCallStack>(function, range));
  jit::WithInsertPoint here(call);
  jit::insertGraph(*call->owningGraph(), *body,
                   call->inputs().slice(call->kind() == c10::prim::CallFunction ? 1 : 0));
}

void removeDeadCode(std::shared_ptr<jit::Graph> graph) {
  // Each round goes over the whole graph, and calls may double at each level.
  constexpr size_t kMaxRounds = 16, kMaxInlinedCalls = 256;
  size_t inlined = 0;
  for (size_t round = 0; round < kMaxRounds; ++round) {
    jit::EliminateDeadCode(graph->block());
    std::vector<jit::Node *> calls = unusedCalls(graph);
    if (inlined += calls.size(); calls.empty() || inlined > kMaxInlinedCalls)
      return;
    for (jit::Node *call : calls) {
      inlineUnused(call);
      call->destroy();
    }
    jit::ConstantPropagationImmutableTypes(graph); // As for the `inplace` of `F.relu`.
  }
}

} // namespace quench
