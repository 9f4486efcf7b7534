// Recognises the files that people mistake for TorchScript archives. Each function gives the rest
// of a sentence that starts with the file's name, and says what to do instead.
#pragma once

#include "lib/Formats/Zip.h"
#include "llvm/ADT/ArrayRef.h"

namespace quench {

/// For a file that is no zip file.
std::string describeOtherFile(llvm::StringRef file);

/// Gives nothing for the entries of a TorchScript archive, as keepSavedFolder leaves them.
std::optional<std::string> describeOtherZip(llvm::ArrayRef<ZipEntry> entries);

/// For the code of an archive that LibTorch cannot load, if it was packed for some back end.
std::optional<std::string> describeOtherBackEnd(llvm::StringRef code);

} // namespace quench
