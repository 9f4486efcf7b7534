// Marks that let a program use memory, or a result, again.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace quench::nd {

/// On a dense copy that is then written to. If nothing else holds its operand by then, the copy
/// takes over that memory.
constexpr llvm::StringLiteral kReusesAttribute = "nd.reuses";
/// On a map that follows from integers alone, and is worth keeping for later calls.
constexpr llvm::StringLiteral kTableAttribute = "nd.table";

} // namespace quench::nd
