// What every importer takes, and what it gives: a model, with all that its file has turned out to
// lack.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace quench {

/// Operators whose results nothing uses. The operator library may call one just for its checks.
enum class DeadCode { Keep, Remove };

struct ImportOptions {
  /// The path of a printed graph's weights, or empty.
  llvm::StringRef weights;
  /// How many of a printed graph's inputs are sure to be arguments, as the user has given their
  /// types.
  size_t typedArguments = 0;
  /// The functions of `--ops`, or null. They tell the results of operators that LibTorch lacks.
  mlir::ModuleOp usersOperators;
  DeadCode deadCode = DeadCode::Remove;
};

struct Remark {
  mlir::Location location;
  std::string message;
  std::vector<std::string> notes;

  void emit(mlir::DiagnosticSeverity severity) const;
};

struct ImportedModel {
  enum Kind { TorchScript, Printed, Exported, Onnx };

  mlir::OwningOpRef<mlir::ModuleOp> module; ///< Null after a diagnostic.
  Kind kind = TorchScript;
  /// The paths of what has been read beside the model's own file.
  std::vector<std::string> otherFiles;
  std::optional<int64_t> parameters = 0; ///< Their elements, if print has kept all sizes.

  /// The names and types of the weights that a printed graph takes.
  std::vector<std::pair<std::string, std::string>> weights;
  /// If it is set, the module's blocks end where the text does, and are fit only to be looked at.
  std::optional<Remark> cutOff;
  /// What print has lost, or Quench lacks. The module is whole, but cannot be compiled.
  std::vector<Remark> gaps;
  std::vector<Remark> warnings;

  /// Gives the warnings, and then fails with what stands in the way of a whole module, or of
  /// compiling it.
  mlir::LogicalResult report(bool toCompile) const;
};

/// Emits the error, and gives a model without a module.
ImportedModel importFailure(mlir::MLIRContext *context, const llvm::Twine &message);

} // namespace quench
