// Turns a module in the LLVM dialect into optimised LLVM IR, assembly or objects.
#pragma once

#include "lib/Support/Cpu.h"
#include "mlir/IR/BuiltinOps.h"

namespace quench {

struct CodeOptions {
  Cpu cpu;
  bool optimize = true;
  /// For the project's own tests, QUENCH_SANITIZE=1 puts everything under AddressSanitizer.
  bool sanitize = std::getenv("QUENCH_SANITIZE") != nullptr;
};

void registerTranslations(mlir::DialectRegistry &registry);

enum class TextForm { LLVM, Assembly };
llvm::Error printCode(mlir::ModuleOp module, const CodeOptions &options, TextForm form,
                      llvm::raw_pwrite_stream &output);

/// A large module is cut into several objects, which are built side by side.
llvm::Expected<std::vector<llvm::SmallString<0>>> generateObjects(mlir::ModuleOp module,
                                                                  const CodeOptions &options);

} // namespace quench
