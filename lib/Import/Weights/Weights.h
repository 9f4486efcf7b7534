// Reads named tensors from a state dict, or a safetensors or .npz file. It never runs their code.
#pragma once

#include "lib/Formats/Bytes.h"
#include "lib/Support/DType.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"

#include <map>

namespace quench {

/// A view that lies within its storage. The offset and the strides count elements.
struct Weight {
  DType dtype;
  Bytes storage;
  std::vector<int64_t> sizes, strides;
  int64_t offset = 0;

  static Weight rowMajor(DType dtype, std::vector<int64_t> sizes, Bytes elements);
  /// A row-major tensor with a copy of the elements.
  static Weight dense(DType dtype, std::vector<int64_t> sizes, llvm::StringRef elements);
  /// For sizes and strides that come from a file, and are not negative.
  bool liesWithinStorage() const;
  /// As in f32[3,4].
  std::string spell() const;
};

/// In the order of the file.
using Weights = llvm::MapVector<std::string, Weight, std::map<std::string, unsigned>>;

/// Takes a file's contents. Throws a BadFile.
Weights parseWeights(llvm::StringRef file);

} // namespace quench
