// The kinds of file that a compilation ends in. Each function takes a module of the LLVM dialect,
// and leaves earlier files whole unless it succeeds.
#pragma once

#include "lib/Target/CodeGen.h"

namespace quench {

llvm::Error writeSharedLibrary(mlir::ModuleOp module, const CodeOptions &options,
                               llvm::StringRef path);
/// With a C header beside it.
llvm::Error writeStaticLibrary(mlir::ModuleOp module, const CodeOptions &options,
                               llvm::StringRef path);
/// With a JavaScript loader and its TypeScript declarations beside it.
llvm::Error writeWasm(mlir::ModuleOp module, const CodeOptions &options, llvm::StringRef path);

} // namespace quench
