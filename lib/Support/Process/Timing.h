// Divides a compilation's time and memory among its steps, for --timing.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/raw_ostream.h"

namespace quench {

/// All from now until the next call counts for this step. Only the main thread may call this.
void startStep(llvm::StringRef name);

/// Ends the last step. Steps of one name share a line, and so do all the shortest ones.
void printSteps(llvm::raw_ostream &output);

} // namespace quench
