// The services that make a container from a constant string, which lib/Runtime/Values/Data.cpp
// describes.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace quench::rt {

constexpr llvm::StringLiteral kNewData = "new_data";
/// For a container that is only read. It becomes a state slot, which the initialiser fills.
constexpr llvm::StringLiteral kConstantData = "constant_data";

} // namespace quench::rt
