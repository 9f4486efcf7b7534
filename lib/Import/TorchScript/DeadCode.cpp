#include "lib/Import/TorchScript/DeadCode.h"

#include "lib/Import/TorchScript/Nodes.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/passes/constant_propagation.h>
#include <torch/csrc/jit/passes/dead_code_elimination.h>
#include <torch/csrc/jit/passes/inliner.h>

#include <ranges>

namespace quench {

namespace jit = torch::jit;

static bool isUnusedCall(jit::Node *node) {
  return (node->kind() == c10::prim::CallFunction || node->kind() == c10::prim::CallMethod) &&
         !node->output()->hasUses() && !node->output()->type()->cast<c10::NoneType>() &&
         jit::tryToGraphFunction(node);
}

/// LibTorch's own inliner notes no caller on a node without results, such as a `raise`.
static void inlineUnused(jit::Node *call) {
  jit::GraphFunction *callee = jit::tryToGraphFunction(call);
  std::vector<jit::InlinedCallStackEntry> callers;
  if (std::optional<jit::InlinedCallStackPtr> stack = call->callstack())
    callers = (*stack)->vec();
  callers.emplace_back(callee, call->sourceRange(), std::nullopt);

  std::shared_ptr<jit::Graph> body = callee->graph()->copy();
  for (jit::Node *node : nodesOf(body))
    for (const auto &[function, range, module] : std::views::reverse(callers))
      if (std::optional<jit::InlinedCallStackPtr> inner = node->callstack())
        node->setCallStack(c10::make_intrusive<jit::InlinedCallStack>(*inner, function, range));
      else
        node->setCallStack(c10::make_intrusive<jit::InlinedCallStack>(function, range));
  jit::WithInsertPoint here(call);
  jit::insertGraph(*call->owningGraph(), *body,
                   call->inputs().slice(call->kind() == c10::prim::CallFunction ? 1 : 0));
}

bool removeDeadCode(std::shared_ptr<jit::Graph> graph) {
  // Each round goes over the whole graph, and calls may double at each level.
  constexpr size_t kMaxRounds = 16, kMaxInlinedCalls = 256;
  size_t inlined = 0, before = nodesOf(graph).size();
  for (size_t round = 0; round < kMaxRounds; ++round) {
    jit::EliminateDeadCode(graph);
    std::vector<jit::Node *> calls = nodesOf(graph);
    std::erase_if(calls, std::not_fn(isUnusedCall));
    if (inlined += calls.size(); calls.empty() || inlined > kMaxInlinedCalls)
      return round > 0 || nodesOf(graph).size() < before;
    for (jit::Node *call : calls) {
      inlineUnused(call);
      call->destroy();
    }
    jit::ConstantPropagationImmutableTypes(graph); // As for the `inplace` of `F.relu`.
  }
  return true;
}

} // namespace quench
