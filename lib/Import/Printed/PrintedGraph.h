// Imports the text that printing a TorchScript graph gives.
#pragma once

#include "lib/Import/Builder/ImportedModel.h"

namespace quench {

/// The path is only for messages. Gives nothing if the bytes hold no trace of a printed graph.
std::optional<ImportedModel> importPrintedGraph(mlir::MLIRContext *context, llvm::StringRef path,
                                                llvm::StringRef bytes,
                                                const ImportOptions &options);

} // namespace quench
