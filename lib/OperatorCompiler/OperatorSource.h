// Compiles Python files of TorchScript functions with no Python at hand.
#pragma once

#include "lib/Import/TorchScript/Importer.h"
#include "lib/OperatorCompiler/LibraryFiles.h"

#include <torch/csrc/jit/api/compilation_unit.h>

namespace quench {

/// The files of `--ops` share one namespace, and their functions get its prefix. Throws.
std::vector<jit::Function *> defineUsersFunctions(jit::CompilationUnit &unit,
                                                  llvm::ArrayRef<std::string> paths);

/// A file of the library sees only what it imports, which the unit must already hold. Throws.
std::vector<jit::Function *> defineLibraryFunctions(jit::CompilationUnit &unit,
                                                    const python::LibraryFile &file);

} // namespace quench
