// Cuts the operations that compute constants out into a program, which has a method for each.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/SetVector.h"

namespace quench {

/// Methods take the constants that they start from as arguments, so equal layers share one.
class WeightsProgram {
public:
  /// `results` are the operations that will get a method.
  WeightsProgram(mlir::Location location, const llvm::SetVector<mlir::Operation *> &results);

  struct Call {
    int64_t method;
    /// Each is an nd.constant or one of the results, and is passed as a vector.
    llvm::SmallVector<mlir::Operation *> arguments;
  };
  /// The call gives the operation's tensor, row-major.
  Call add(mlir::Operation *result);

  mlir::OwningOpRef<mlir::ModuleOp> finish();

private:
  const llvm::SetVector<mlir::Operation *> &results;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  llvm::SmallVector<mlir::Attribute> methods;
  llvm::StringMap<int64_t> methodsByText;
};

/// Shows a vector as a row-major tensor of this type.
mlir::Value viewRowMajor(mlir::ImplicitLocOpBuilder &b, mlir::Value vector, mlir::Type type);

} // namespace quench
