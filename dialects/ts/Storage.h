// What a ts.storage may say beyond its elements.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace quench::ts {

/// The tensors that view it are parameters, and were saved with `requires_grad` set.
constexpr llvm::StringLiteral kRequiresGradAttribute = "ts.requires_grad";
/// Two tensors that are not one show the same elements of it, and so have one ts.tensor attribute.
constexpr llvm::StringLiteral kHasTwinsAttribute = "ts.has_twins";

} // namespace quench::ts
