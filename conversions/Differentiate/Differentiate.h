// nd-differentiate for a caller that has to react to its outcome, as ts-to-nd does.
#pragma once

#include "conversions/TsToNd/Evaluator/Program.h"
#include "conversions/TsToNd/Evaluator/Refusals.h"

namespace quench::autograd {

/// The caller's tensors of which it may change a gradient whether another one is the same tensor.
struct Identities {
  llvm::DenseSet<int64_t> arguments;      ///< By their numbers in `autograd.argument`.
  llvm::DenseSet<int32_t> fetchedDetails; ///< Of those that come out of the caller's containers.
};

/// Runs the pass on one function, under the options of the model that it was evaluated from. Adds
/// to `refusals` in place of a diagnostic, and then leaves the function as it was.
Identities differentiate(mlir::func::FuncOp function, const evaluation::Model &model,
                         evaluation::Library &library, std::vector<evaluation::Refusal> &refusals);

} // namespace quench::autograd
