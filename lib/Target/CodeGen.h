// Turns a module in the LLVM dialect into optimised LLVM IR, assembly or objects.
#pragma once

#include "lib/Support/Target.h"
#include "mlir/IR/BuiltinOps.h"

namespace quench {

struct CodeOptions {
  Target target;
  bool optimize = true;
  /// For the project's own tests, QUENCH_SANITIZE=1 puts code for x86-64 under AddressSanitizer.
  bool sanitize = std::getenv("QUENCH_SANITIZE") && target.kind == Target::Native &&
                  target.architecture() == Cpu::X86;
  /// As against a program that the compiler runs itself.
  bool isOutput = true;
};

void registerTranslations(mlir::DialectRegistry &registry);

enum class TextForm { LLVM, Assembly, Ptx };
llvm::Error printCode(mlir::ModuleOp module, const CodeOptions &options, TextForm form,
                      llvm::raw_pwrite_stream &output);

/// A large module is cut into several objects, which are built side by side. The module keeps only
/// its attributes, to make room.
llvm::Expected<std::vector<llvm::SmallString<0>>> generateObjects(mlir::ModuleOp module,
                                                                  const CodeOptions &options);

} // namespace quench
