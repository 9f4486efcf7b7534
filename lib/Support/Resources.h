// Finds the files that are built with the tools and read by them.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace quench {

/// The path of a file in share/quench, beside the folder of the running program.
std::string resourcePath(llvm::StringRef name);

} // namespace quench
