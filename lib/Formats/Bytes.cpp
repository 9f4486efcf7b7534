#include "lib/Formats/Bytes.h"

#include "lib/Formats/BadFile.h"

using namespace llvm;

namespace quench {

Bytes allocateBytes(uint64_t size) {
  Bytes bytes = WritableMemoryBuffer::getNewUninitMemBuffer(size);
  if (!bytes)
    throw BadFile("does not fit into memory");
  return bytes;
}

Bytes copyOf(StringRef bytes) {
  Bytes result = allocateBytes(bytes.size());
  copy(bytes, result->getBufferStart());
  return result;
}

std::unique_ptr<MemoryBuffer> mapFile(StringRef path) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!file)
    throw BadFile("cannot be read: " + file.getError().message());
  return std::move(*file);
}

} // namespace quench
