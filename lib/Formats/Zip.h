// Reads and writes the directory at the end of a zip file.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <vector>

namespace quench {

struct ZipEntry {
  /// Other covers encryption, and each compression but deflate.
  enum Method { Stored, Deflated, Other };

  std::string name;
  uint32_t checksum; ///< LibTorch's reader never looks at it.
  Method method;
  uint64_t size, storedSize, offset;
};

/// Leaves out folders, and the files that macOS and Windows put beside a user's. Gives nothing if
/// the directory is missing or does not hold together.
std::optional<std::vector<ZipEntry>> readZipDirectory(llvm::StringRef file);

/// PyTorch saves into one folder, which those who zip it again drop or put into another. If there
/// is a data.pkl, this keeps what is in its folder, and names that from there. Gives false if
/// there are several such folders.
bool keepSavedFolder(std::vector<ZipEntry> &entries);

/// A directory that is to stand at `offset`, with `folder` before each name.
std::string writeZipDirectory(llvm::ArrayRef<ZipEntry> entries, llvm::StringRef folder,
                              uint64_t offset);

/// The rests of sentences that start with the file's name.
constexpr llvm::StringLiteral kOtherMethod =
                                  "is encrypted, or compressed by a method other than deflate",
                              kSeveralSaved =
                                  "holds several folders with a data.pkl; zip only one of them";

} // namespace quench
