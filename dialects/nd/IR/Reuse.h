// Lets a program change a part of a value at the cost of that part.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace quench::nd {

/// On a dense copy that is then written to. If nothing else holds its operand by then, the copy
/// takes over that memory.
constexpr llvm::StringLiteral kReusesAttribute = "nd.reuses";

} // namespace quench::nd
