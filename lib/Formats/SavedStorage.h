// How PyTorch's pickles name a storage, whose bytes lie outside the pickle.
#pragma once

#include "lib/Formats/Pickle.h"

#include <optional>

namespace quench {

struct SavedStorage {
  llvm::StringRef module, className; ///< As in torch and FloatStorage.
  llvm::StringRef key, device;
  int64_t elements;
  int64_t offset; ///< Up to PyTorch 0.4, only the elements from here on may be meant.
};

/// Gives nothing for any other value.
std::optional<SavedStorage> asSavedStorage(const PickleValue &value);

} // namespace quench
