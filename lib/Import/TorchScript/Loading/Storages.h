// Lists the storages that an archive's pickle asks for. LibTorch believes the pickle about their
// sizes, and would read beyond an entry that is shorter.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <vector>

namespace quench {

struct SavedStorage {
  llvm::StringRef key, device;
  uint64_t bytes;
};

/// Gives nothing if the pickle is not as LibTorch writes them.
std::optional<std::vector<SavedStorage>> storagesOf(llvm::StringRef pickle);

} // namespace quench
