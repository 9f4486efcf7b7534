// Reads named tensors from a state dict or a .npz file. It never runs code from either.
#pragma once

#include "lib/Support/DType.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <map>

namespace quench {

using Bytes = std::shared_ptr<llvm::WritableMemoryBuffer>;

/// A view that lies within its storage. The offset and the strides count elements.
struct Weight {
  DType dtype;
  Bytes storage;
  std::vector<int64_t> sizes, strides;
  int64_t offset = 0;

  /// A row-major tensor with a copy of the elements.
  static Weight dense(DType dtype, std::vector<int64_t> sizes, llvm::StringRef elements);
  /// As in f32[3,4].
  std::string spell() const;
};

/// In the order of the file.
using Weights = llvm::MapVector<std::string, Weight, std::map<std::string, unsigned>>;

llvm::Expected<Weights> readWeights(llvm::StringRef path);
/// The path is only for messages.
llvm::Expected<Weights> parseWeights(llvm::StringRef file, llvm::StringRef path);

//===-- Between the files of this folder ------------------------------------------------------===//

/// Thrown with what is wrong with the file, as the rest of a sentence that starts with its name.
struct BadWeights {
  std::string problem;
};

Bytes copyOf(llvm::StringRef bytes);

/// Takes a pickle off the front of `file`. `storage` gives the memory for a key.
Weights unpickleWeights(llvm::StringRef &file,
                        llvm::function_ref<Bytes(llvm::StringRef key, uint64_t bytes)> storage);
/// The same for a pickle of anything else, with the strings in it if it is a list.
std::vector<llvm::StringRef> unpickleStrings(llvm::StringRef &file);

} // namespace quench
