// Compiles Python files of TorchScript functions with no Python at hand.
#pragma once

#include "lib/Import/TorchScript/Importer.h"

#include <torch/csrc/jit/api/compilation_unit.h>

namespace quench {

/// A user's functions get a prefix. The library's see those of `primitives` as `nd`. Throws.
std::vector<jit::Function *>
defineFunctions(jit::CompilationUnit &unit, llvm::ArrayRef<std::string> paths,
                jit::CompilationUnit *primitives,
                const std::optional<c10::QualifiedName> &prefix = std::nullopt);

} // namespace quench
