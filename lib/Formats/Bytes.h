// Memory for what is read from a file, which several tensors may share.
#pragma once

#include "llvm/Support/MemoryBuffer.h"

namespace quench {

using Bytes = std::shared_ptr<llvm::WritableMemoryBuffer>;

/// Both throw a BadFile if there is not enough memory.
Bytes allocateBytes(uint64_t size);
Bytes copyOf(llvm::StringRef bytes);

inline llvm::StringRef viewOf(const Bytes &bytes) {
  return {bytes->getBufferStart(), bytes->getBufferSize()};
}

/// Maps a file into memory. Throws a BadFile if it cannot be read.
std::unique_ptr<llvm::MemoryBuffer> mapFile(llvm::StringRef path);

} // namespace quench
