// A method that takes gradients is evaluated on arguments that are all distinct tensors, and on
// dictionaries in the order of their types. This adds code for the calls where that would be wrong.
#pragma once

#include "conversions/Differentiate/Differentiate.h"
#include "conversions/TsToNd/Interface/Signature.h"

namespace quench::autograd {

/// Takes the function for the `plain` case, once that has been differentiated.
void addArgumentCases(evaluation::Evaluator &evaluator, evaluation::Library &library,
                      const evaluation::Signature &signature, const evaluation::ArgumentCase &plain,
                      const Identities &identities, mlir::func::FuncOp function);

} // namespace quench::autograd
