// Translates a guard: a Python expression for what tracing has assumed of the arguments' sizes.
#pragma once

#include "lib/Import/Builder/FunctionBuilder.h"

namespace quench::exported {

/// The function of lib/Operators/exported for one of Python's on numbers, such as `math.trunc`.
std::string numberOperator(llvm::StringRef function);

/// Gives the value that `L['x'][0].y` names, by the steps x, 0 and y, or else null.
using FindArgument = llvm::function_ref<mlir::Value(llvm::ArrayRef<llvm::StringRef> path)>;

/// Gives its truth, or null if it is not understood.
mlir::Value evaluateGuard(FunctionBuilder &builder, llvm::StringRef guard, FindArgument find);

} // namespace quench::exported
