// Ends a tool with a plain message, and with no file left behind, when a signal or a lack of memory
// cuts it short.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace quench {

constexpr int kBadInput = 1, kBadUsage = 2;

/// The first step of a tool's `main`.
void handleFaults(int &argc, char **&argv);

/// For code that trusts its input, such as LibTorch's loader. If `work` crashes, the process ends
/// with this error in place of a request to report a fault.
void blameCrashOnInput(llvm::StringRef message, llvm::function_ref<void()> work);

} // namespace quench
