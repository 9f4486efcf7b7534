// Times a call, and each kernel in it.
#pragma once

#include "lib/Host/Invocation.h"

namespace quench {

/// Unless the path is empty, it also writes a timeline there.
llvm::Error printTimes(const Invocation &invocation, int64_t method,
                       llvm::ArrayRef<QuenchValue> arguments, bool profile,
                       llvm::StringRef tracePath, llvm::raw_ostream &output);

} // namespace quench
