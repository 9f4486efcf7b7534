// Reads operators' definitions into the ts dialect. LibTorch and its exceptions stay behind this
// header.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace quench {

/// Compiles the Python files in and below a folder, such as lib/Operators, and matches their
/// functions with LibTorch's schemas. Gives null after a diagnostic.
mlir::OwningOpRef<mlir::ModuleOp> readOperatorLibrary(mlir::MLIRContext *context,
                                                      llvm::StringRef folder);

/// The same for the files of `--ops`, which share one namespace and cannot use the primitives.
mlir::OwningOpRef<mlir::ModuleOp> readUsersOperators(mlir::MLIRContext *context,
                                                     llvm::ArrayRef<std::string> paths);

/// For a model that has been given those functions. Each must define one of PyTorch's operators or
/// of the model's, or be called by another.
mlir::LogicalResult checkUsersOperators(mlir::ModuleOp model);

} // namespace quench
