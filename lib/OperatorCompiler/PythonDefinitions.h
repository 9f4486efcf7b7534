// Finds the functions that Python would find in a file, and spells them for LibTorch's parser.
#pragma once

#include "lib/OperatorCompiler/PythonText.h"

namespace quench::python {

/// The lines of one `def`.
using Function = llvm::ArrayRef<Line>;

/// The functions that importing the file leaves defined, in its order. In a user's file, whatever
/// would take running it to know them, or what their names mean, is an error. Throws.
std::vector<Function> findFunctions(const Text &text, bool isUsers);

/// A text of only these functions, each on its own lines, which LibTorch's parser reads as Python
/// reads the file. Throws.
std::string respell(const Text &text, llvm::ArrayRef<Function> functions);

} // namespace quench::python
