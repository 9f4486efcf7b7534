// Counts the launches and the waits of one call on a GPU, for `quench inspect`.
#pragma once

#include "lib/Driver/Compile.h"

#include "llvm/Support/JSON.h"

namespace quench {

/// Both take the arguments of `quench run`. They give the exit status, and fill in `counts`.
int countGpuWork(const std::string &library, const std::optional<std::string> &method,
                 llvm::ArrayRef<std::string> literals, llvm::json::Object &counts);
/// Compiles the model for the emulator. Without literals, makes up arguments of the job's types.
int countGpuWork(Compilation job, llvm::ArrayRef<std::string> literals, llvm::json::Object &counts);

} // namespace quench
