// Finds the error with which every call of an evaluated method ends, if there is one.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace quench::evaluation {

struct CertainError {
  mlir::Location location;
  std::string message; ///< As a call words it, with "?" for what only the run knows.
};

std::optional<CertainError> certainErrorOf(mlir::func::FuncOp method);

} // namespace quench::evaluation
