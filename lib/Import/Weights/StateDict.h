// Reads both formats of `torch.save`. Each function throws a BadFile.
#pragma once

#include "lib/Import/Weights/Weights.h"

namespace quench {

/// A zip file with a pickle, and an entry for each storage.
Weights readStateDict(llvm::StringRef file);

/// Before PyTorch 1.6: three pickles of headers, the weights', one of keys, and then the storages.
Weights readEarlyStateDict(llvm::StringRef file);

} // namespace quench
