// Imports an archive from `torch.jit.save`. LibTorch and its exceptions stay behind this header.
#pragma once

#include "lib/Import/Builder/ImportedModel.h"

namespace quench {

ImportedModel importArchive(mlir::MLIRContext *context, llvm::StringRef path,
                            const ImportOptions &options);

} // namespace quench
