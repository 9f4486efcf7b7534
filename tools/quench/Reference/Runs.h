// Makes calls on LibTorch or on a compiled model, from the first state on.
#pragma once

#include "tools/quench/Reference/Comparison.h"

#include <torch/csrc/jit/api/module.h>

#include <map>

namespace quench {

struct Outcome {
  std::optional<Raised> error;
  /// By their paths: the result, and then each argument after the call.
  std::vector<std::pair<std::string, c10::IValue>> values;
};

/// Takes a path such as `encoder.forward`.
torch::jit::Method methodOf(torch::jit::Object object, llvm::StringRef path);
/// The method's own, and its hooks.
std::vector<torch::jit::Function *> functionsOf(const torch::jit::Method &method);

/// Those after `self`.
llvm::ArrayRef<c10::Argument> parametersOf(const torch::jit::Method &method);

/// One that has no parameter is passed on, for the call to reject. Perturbed arguments differ in
/// their last bits.
std::vector<c10::IValue> argumentsFor(llvm::ArrayRef<c10::Argument> parameters,
                                      const Invocation &holder,
                                      llvm::ArrayRef<QuenchValue> arguments,
                                      bool isPerturbed = false);

/// On the default executor, as users call it. All runs share a generator, so they must not overlap.
class LibTorchRun {
public:
  explicit LibTorchRun(const torch::jit::Module &module, uint64_t seed = 0);

  Outcome call(const Call &call, bool isPerturbed = false);
  c10::IValue attribute(const char *name) const { return state.attr(name); }
  /// Whether a call has used the default generator.
  bool hasDrawn() const;

private:
  torch::jit::Module state;
  at::Tensor firstGeneratorState;
  std::map<std::string, bool> takingGradients;
};

/// Throws if anything but a call of the model's fails.
class QuenchRun {
public:
  explicit QuenchRun(const Build &build, uint64_t seed = 0);

  Outcome call(const Call &call, llvm::ArrayRef<c10::Argument> parameters);
  c10::IValue attribute(const char *path);

private:
  static QuenchValue take(llvm::Expected<QuenchValue> value);

  const Build &build;
  std::optional<Invocation> ours;
};

} // namespace quench
