// Changes a model, so that the ordinary compiler makes one that shows more.
//
// A probe follows an operator, and appends its result to a list in the model's state:
//
//   y = torch.tanh(x)
//   self.quench_verify_trace.append((17, y.detach().clone()))
//
// That holds across loops, branches and calls, and up to an exception.
#pragma once

#include "lib/Import/TorchScript/Loading/ArchiveFile.h"
#include "tools/quench/Reference/Reference.h"

#include <torch/csrc/jit/api/module.h>

namespace quench {

constexpr const char *kTraceAttribute = "quench_verify_trace";

class Variant {
public:
  explicit Variant(const std::shared_ptr<ArchiveFile> &file);

  /// Inlines all that these calls run, and gives the values that can have a probe. Their indices
  /// are the same in each variant.
  llvm::ArrayRef<torch::jit::Value *> prepareProbes(llvm::ArrayRef<Call> calls);
  /// A number becomes a tensor, and a list of tensors has an entry for each. With `onlySize`, the
  /// trace gets a tensor's number of elements in its place.
  void addProbe(size_t index, bool onlySize);

  /// The last step: it replaces the module by the one that has been saved.
  llvm::Expected<Build> compile(CompileVariant compile, bool isSeeded);

  torch::jit::Module module;

private:
  void addTrace(llvm::ArrayRef<Call> calls);
  void findValues(torch::jit::Block *block);

  std::vector<torch::jit::Value *> values;
};

} // namespace quench
