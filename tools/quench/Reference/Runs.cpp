#include "tools/quench/Reference/Runs.h"

#include "lib/Import/TorchScript/Exceptions.h"
#include "lib/Import/TorchScript/Nodes.h"
#include "lib/Support/Process/Faults.h"
#include "tools/quench/Reference/ElementErrors.h"
#include "tools/quench/Reference/Values.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/grad_mode.h>
#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/passes/inliner.h>

namespace quench {

namespace jit = torch::jit;
using c10::IValue;

namespace {
struct Silence : c10::WarningHandler {
  void process(const c10::Warning &) override {}
};
} // namespace

/// As docs/guide/gradients.md defines it. Any other method is deployed under no_grad.
static bool takesGradients(jit::Function *function) {
  std::shared_ptr<jit::Graph> inlined = jit::toGraphFunction(*function).graph()->copy();
  jit::Inline(*inlined);
  return llvm::any_of(nodesOf(inlined), [](jit::Node *node) {
    return llvm::is_contained({"requires_grad_", "grad", "backward"},
                              llvm::StringRef(node->kind().toUnqualString()));
  });
}

llvm::ArrayRef<c10::Argument> parametersOf(const jit::Method &method) {
  return llvm::ArrayRef(method.function().getSchema().arguments()).drop_front();
}

std::vector<IValue> argumentsFor(llvm::ArrayRef<c10::Argument> parameters, const Invocation &holder,
                                 llvm::ArrayRef<QuenchValue> arguments, bool isPerturbed) {
  std::vector<IValue> all;
  for (auto [index, value] : llvm::enumerate(arguments))
    all.push_back(toTheirs(
        holder, value, index < parameters.size() ? parameters[index].type() : c10::AnyType::get()));
  for (const IValue &argument : all)
    argument.visit([&](const IValue &part) {
      if (isPerturbed && part.isTensor())
        perturb(part.toTensor());
      return false;
    });
  return all;
}

static Outcome outcomeOf(llvm::ArrayRef<c10::Argument> parameters, const IValue &result,
                         llvm::ArrayRef<IValue> arguments) {
  Outcome outcome{.values = {{"result", result}}};
  for (auto [argument, parameter] : llvm::zip(arguments, parameters))
    outcome.values.emplace_back(parameter.name() + " afterwards", argument);
  return outcome;
}

jit::Method methodOf(jit::Object object, llvm::StringRef path) {
  for (; path.contains('.'); path = path.split('.').second)
    object = object.attr(path.split('.').first.str()).toObject();
  return object.get_method(path.str());
}

std::vector<jit::Function *> functionsOf(const jit::Method &method) {
  std::vector<jit::Function *> functions{&method.function()};
  if (method.name() == "forward") {
    llvm::append_range(functions, method.owner().type()->getForwardPreHooks());
    llvm::append_range(functions, method.owner().type()->getForwardHooks());
  }
  return functions;
}

LibTorchRun::LibTorchRun(const jit::Module &module, uint64_t seed) {
  at::NoGradGuard copying;
  state = module.deepcopy();
  auto originals = module.parameters().begin();
  for (at::Tensor parameter : state.parameters())
    parameter.set_requires_grad((*originals++).requires_grad());
  at::Generator generator = at::detail::getDefaultCPUGenerator();
  generator.set_current_seed(seed);
  firstGeneratorState = generator.get_state();
}

Outcome LibTorchRun::call(const Call &call, bool isPerturbed) try {
  jit::Method callee = methodOf(state, call.method);
  std::vector<IValue> arguments =
      argumentsFor(parametersOf(callee), *call.holder, call.arguments, isPerturbed);
  Silence silence;
  c10::WarningUtils::WarningHandlerGuard quiet(&silence);
  IValue result;
  blameCrashOnInput("LibTorch crashed while it ran the model; give arguments that it takes", [&] {
    auto [known, isNew] = takingGradients.try_emplace(call.method);
    if (isNew)
      known->second = llvm::any_of(functionsOf(callee), takesGradients);
    at::AutoGradMode recording(known->second);
    // Only a call of the module itself runs its hooks.
    result = callee.name() == "forward" ? callee.owner()(arguments) : callee(arguments);
  });
  Outcome outcome = outcomeOf(parametersOf(callee), result, arguments);
  for (auto &[path, value] : outcome.values) // The state may hold it, for a later call to change.
    value = snapshotOf(value);
  return outcome;
} catch (const std::exception &error) {
  return {.error = Raised{raisedMessage(error), raisingLine(error), describe(error)}};
}

bool LibTorchRun::hasDrawn() const {
  return !at::detail::getDefaultCPUGenerator().get_state().equal(firstGeneratorState);
}

QuenchRun::QuenchRun(const Build &build, uint64_t seed) : build(build) {
  QuenchInstance *instance = build.api->create(/*threads=*/0);
  if (!instance)
    throw std::bad_alloc();
  ours.emplace(*build.api, instance);
  build.api->seed(instance, seed);
  if (build.isSeeded)
    take(ours->make(&QuenchApi::call, build.indexOf(kSeedMethod), nullptr, 0));
}

QuenchValue QuenchRun::take(llvm::Expected<QuenchValue> value) {
  if (!value)
    throw std::runtime_error(llvm::toString(value.takeError()));
  return *value;
}

Outcome QuenchRun::call(const Call &call, llvm::ArrayRef<c10::Argument> parameters) {
  std::vector<QuenchValue> arguments;
  for (QuenchValue argument : call.arguments)
    arguments.push_back(take(copyTo(*ours, *call.holder, argument)));
  llvm::Expected<QuenchValue> result = ours->make(&QuenchApi::call, build.indexOf(call.method),
                                                  arguments.data(), std::ssize(arguments));
  if (!result)
    return {.error = Raised{llvm::toString(result.takeError())}};
  return outcomeOf(parameters,
                   toTheirs(*ours, take(ours->withFields(*result)), c10::AnyType::get()),
                   argumentsFor(parameters, *ours, arguments));
}

IValue QuenchRun::attribute(const char *path) {
  return toTheirs(*ours, take(ours->make(&QuenchApi::attribute, path)), c10::AnyType::get());
}

} // namespace quench
