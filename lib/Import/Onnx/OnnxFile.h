// Imports an ONNX file into the ts dialect. ONNX's headers stay behind this one.
#pragma once

#include "lib/Import/Builder/ImportedModel.h"

namespace quench {

/// Throws a BadFile. The path tells where external data lies.
ImportedModel importOnnxFile(mlir::MLIRContext *context, llvm::StringRef path,
                             llvm::StringRef bytes);

} // namespace quench
