// Finds the first operator whose result on Quench differs from LibTorch's.
#pragma once

#include "lib/Import/TorchScript/Loading/ArchiveFile.h"
#include "tools/quench/Reference/Reference.h"

namespace quench {

/// As Reference::findPartings, but it may throw LibTorch's exceptions.
llvm::Expected<std::vector<Parting>> findPartings(const std::shared_ptr<ArchiveFile> &file,
                                                  llvm::ArrayRef<Call> calls, Tolerance tolerance,
                                                  CompileVariant compile);

} // namespace quench
