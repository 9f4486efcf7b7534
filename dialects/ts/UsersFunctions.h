// What the reader notes on the functions that define operators.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace quench::ts {

/// The function fits no schema of PyTorch's, so nothing has checked the types of its calls.
constexpr llvm::StringLiteral kWithoutSchemaAttribute = "ts.without_schema";

} // namespace quench::ts
