// What `quench inspect` tells of a model that is not compiled yet.
#pragma once

#include "llvm/Support/JSON.h"

namespace quench {

/// docs/reference/commands.md lists the keys. Gives nothing after a diagnostic.
std::optional<llvm::json::Object> summarize(llvm::StringRef path,
                                            llvm::ArrayRef<std::string> operatorFiles);

} // namespace quench
