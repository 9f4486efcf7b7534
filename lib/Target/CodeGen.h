// Turns a module of the LLVM dialect into LLVM IR, assembly or an object.
#pragma once

#include "lib/Support/Cpu.h"
#include "mlir/IR/BuiltinOps.h"

namespace quench {

/// Whether QUENCH_SANITIZE is set, which puts the output and its runtime under AddressSanitizer.
bool isSanitized();

enum class CodeForm { LLVM, Assembly, Object };

llvm::Error generateCode(mlir::ModuleOp module, const Cpu &cpu, bool optimize, CodeForm form,
                         llvm::raw_pwrite_stream &output);

} // namespace quench
