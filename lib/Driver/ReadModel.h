// Reads a model together with the user's definitions of operators.
#pragma once

#include "lib/Import/Builder/ImportedModel.h"

namespace quench {

ImportedModel readModel(mlir::MLIRContext *context, llvm::StringRef path,
                        llvm::ArrayRef<std::string> operatorFiles, ImportOptions options);

} // namespace quench
