// Makes calls on an ONNX file, in a Python process that has ONNX Runtime.
#pragma once

#include "tools/quench/Reference/Runs.h"

namespace quench {

/// From the first state on. Throws if anything but a call of the model's fails.
std::vector<Outcome> runOnOnnxRuntime(const std::string &path, const torch::jit::Module &module,
                                      llvm::ArrayRef<Call> calls);

} // namespace quench
