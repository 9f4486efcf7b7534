// Prints the verdict with which `quench inspect` opens.
#pragma once

#include "llvm/Support/JSON.h"

namespace quench {

void printVerdict(const llvm::json::Object &verdict);

} // namespace quench
