// Imports an ONNX file into the ts dialect. ONNX's headers stay behind this one.
#pragma once

#include "lib/Import/Builder/ImportedModel.h"
#include "lib/Import/Weights/Weights.h"

namespace quench {

/// Both throw a BadFile. The path tells where external data lies.
ImportedModel importOnnxFile(mlir::MLIRContext *context, llvm::StringRef path,
                             llvm::StringRef bytes);

/// Those of its initializers and constants whose names are wanted, for a printed log of its export.
Weights readOnnxTensors(llvm::StringRef path, llvm::StringRef bytes,
                        llvm::function_ref<bool(llvm::StringRef)> isWanted,
                        std::vector<std::string> &otherFiles);

} // namespace quench
