#include "lib/Import/TorchScript/TrainingMode.h"

#include "lib/Import/TorchScript/Nodes.h"

#include <torch/csrc/jit/ir/constants.h>

namespace quench {

namespace jit = torch::jit;

/// A script reads the flag, and a trace has it as a constant argument of an operator.
static bool usesFlag(jit::Node *node) {
  if (node->kind() == c10::prim::GetAttr)
    return node->s(c10::attr::name) == "training";
  const c10::FunctionSchema *schema = node->maybeSchema();
  for (const char *name : {"train", "training"})
    if (std::optional<int> index = schema ? schema->argumentIndexWithName(name) : std::nullopt)
      return jit::toIValue(node->input(*index)) == c10::IValue(true);
  return false;
}

bool dependsOnTrainingMode(const jit::Module &model) {
  if (model.type()->annotation_str() == "__torch__.PlaceholderModule") // It holds a function.
    return false;
  for (const jit::Module &module : model.modules()) {
    if (module.attr("training", false) != c10::IValue(true))
      continue;
    for (const jit::Method &method : module.get_methods())
      if (std::ranges::any_of(nodesOf(method.graph()), usesFlag))
        return true;
  }
  return false;
}

} // namespace quench
