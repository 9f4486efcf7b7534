// Whether a model compiles, with the types that are given or with those that its code implies.
#pragma once

#include "lib/Driver/Compile.h"

#include "llvm/Support/JSON.h"

namespace quench {

/// The summary, with a `verdict`. A job without methods is about `forward`, or else about all
/// public ones. `options` are the words that the proposed command keeps. Gives nothing after a
/// diagnostic.
std::optional<llvm::json::Object> summarizeWithVerdict(Compilation job,
                                                       llvm::ArrayRef<std::string> options);

} // namespace quench
