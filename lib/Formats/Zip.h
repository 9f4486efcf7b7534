// Reads and writes zip files in memory, through libzip.
#pragma once

#include "lib/Formats/Bytes.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

struct zip;

namespace quench {

struct ZipEntry {
  std::string name;
  uint64_t index, size, storedSize;
  uint32_t checksum;
  bool isStoredOrDeflated; ///< And not encrypted.

  /// Throws a BadFile unless the entry is stored or deflated, and can have the size that it claims.
  void checkMethod() const;
  /// Throws a BadFile unless the contents have the entry's checksum.
  void checkContents(llvm::StringRef contents) const;
  void checkSum(uint32_t ofContents) const;
};

class ZipReader {
public:
  /// The bytes must outlive the reader. Throws a BadFile if the directory does not hold together.
  explicit ZipReader(llvm::StringRef file);

  llvm::ArrayRef<ZipEntry> entries() const { return all; }

  /// Throws a BadFile for an entry that is damaged or cannot be unpacked.
  Bytes read(const ZipEntry &entry) const;

private:
  std::unique_ptr<::zip, void (*)(::zip *)> archive;
  std::vector<ZipEntry> all;
};

struct ZipMember {
  std::string name;
  llvm::StringRef contents;
};

/// Stores the members, whose names must differ. The same members always give the same bytes.
llvm::Error writeZip(llvm::ArrayRef<ZipMember> members, llvm::raw_ostream &output);

} // namespace quench
