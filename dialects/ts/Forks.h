// What the reader notes on the call that stands for a `fork`.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace quench::ts {

/// On a ts.invoke, whose callee is then outside any autocast block.
constexpr llvm::StringLiteral kForkAttribute = "ts.fork";

} // namespace quench::ts
