// Links a model's code, its weights and the runtime into a shared library, with LLD in process.
#pragma once

#include "lib/Support/Cpu.h"
#include "mlir/IR/BuiltinOps.h"

namespace quench {

/// Takes a module of the LLVM dialect. An earlier file at `path` stays whole unless this succeeds.
llvm::Error writeSharedLibrary(mlir::ModuleOp module, const Cpu &cpu, bool optimize,
                               llvm::StringRef path);

} // namespace quench
