// Imports a model into the ts dialect, whichever format its file has.
#pragma once

#include "lib/Import/Builder/ImportedModel.h"

namespace quench {

ImportedModel importModel(mlir::MLIRContext *context, llvm::StringRef path,
                          const ImportOptions &options);

} // namespace quench
