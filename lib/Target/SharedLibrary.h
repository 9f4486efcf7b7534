// Links a model's code, its weights and the runtime into a shared library, with LLD in process.
#pragma once

#include "lib/Target/CodeGen.h"

namespace quench {

/// Takes a module of the LLVM dialect. An earlier file at `path` stays whole unless this succeeds.
llvm::Error writeSharedLibrary(mlir::ModuleOp module, const CodeOptions &options,
                               llvm::StringRef path);

} // namespace quench
