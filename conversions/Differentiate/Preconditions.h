// What nd-differentiate relies on in a function, beyond what the verifiers check.
#pragma once

#include "conversions/TsToNd/Evaluator/Program.h"
#include "conversions/TsToNd/Evaluator/Refusals.h"

namespace quench::autograd {

/// The first operation that the analyses could not follow a tensor through.
std::optional<evaluation::Refusal> findUnsupportedCode(mlir::func::FuncOp function);

/// The first autograd.custom whose rule the library lacks.
std::optional<evaluation::Refusal> findUnknownRule(mlir::func::FuncOp function,
                                                   evaluation::Library &library);

} // namespace quench::autograd
