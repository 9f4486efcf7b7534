// Tells a model whose types no front end has checked.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace quench::ts {

/// On a model: its values need not have their declared types, so evaluation checks each use.
constexpr llvm::StringLiteral kUncheckedAttribute = "ts.unchecked";

/// What print says of a function's argument, or in an array of each result of an operation. For a
/// tensor that is an array<i64> of its dtype and its sizes, or a unit if even its rank is left out.
/// For any other type it is an array of the same for the types in it.
constexpr llvm::StringLiteral kPrintedAttribute = "ts.printed";
constexpr int64_t kNotPrinted = -1;

} // namespace quench::ts
