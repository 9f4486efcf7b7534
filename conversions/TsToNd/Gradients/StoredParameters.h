// Refuses `requires_grad` of what may be a parameter that has passed through the state, where a
// tensor does not keep that flag.
#pragma once

#include "conversions/TsToNd/Evaluator/Evaluator.h"

namespace quench::autograd {

class StoredParameters {
public:
  /// Takes each function of one evaluation, before nd-differentiate.
  void note(mlir::func::FuncOp function);
  void check(std::vector<evaluation::Refusal> &refusals) const;

private:
  llvm::DenseSet<mlir::Type> stored; ///< The dtypes of the parameters that may be in the state.
  /// Each query, with the dtype of a tensor from the state that its answer rests on.
  std::vector<std::pair<mlir::Location, mlir::Type>> queries;
};

} // namespace quench::autograd
