// Reads and writes NumPy's .npy format.
#pragma once

#include "quench/quench.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace quench {

struct NpyArray {
  QuenchTensor tensor{}; ///< With no data.
  llvm::StringRef elements;
  bool isBigEndian = false;

  /// Copies the elements in this machine's byte order.
  void copyTo(char *memory) const;
};

/// The elements stay in `file`. Throws a BadFile.
NpyArray parseNpy(llvm::StringRef file);

/// NumPy has no bf16, so that becomes the equal f32.
std::string encodeNpy(const QuenchTensor &tensor);
/// An array of rank 0 with one string.
std::string encodeNpy(std::wstring text);

/// Whether the sizes are within the limits, even if each 0 among them were 1.
bool areValidSizes(llvm::ArrayRef<int64_t> sizes);

} // namespace quench
