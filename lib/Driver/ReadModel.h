// Reads a model from an archive or a printed graph, whichever the file holds.
#pragma once

#include "lib/Import/Model.h"
#include "lib/Import/Reader.h"

namespace quench {

/// `weights` is the path of the weights of a printed graph, or empty. `typedArguments` says how
/// many of its inputs are sure to be arguments, as the user has given their types.
ImportedModel readModel(mlir::MLIRContext *context, llvm::StringRef path, llvm::StringRef weights,
                        size_t typedArguments, llvm::ArrayRef<std::string> operatorFiles,
                        DeadCode deadCode);

/// The same for a file's bytes. Gives nothing if they hold no trace of a printed graph.
std::optional<ImportedModel> readPrintedGraph(mlir::MLIRContext *context, llvm::StringRef path,
                                              llvm::StringRef bytes, llvm::StringRef weights,
                                              size_t typedArguments);

} // namespace quench
