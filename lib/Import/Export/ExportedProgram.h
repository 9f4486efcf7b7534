// Imports an archive of torch.export into the ts dialect, from its JSON.
#pragma once

#include "lib/Import/Builder/ImportedModel.h"

namespace quench {

/// Throws a BadFile.
ImportedModel importExportedProgram(mlir::MLIRContext *context, llvm::StringRef path,
                                    llvm::StringRef bytes);

} // namespace quench
