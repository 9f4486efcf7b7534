// Explains the files that people mistake for TorchScript archives.
#pragma once

#include "lib/Formats/FileFormat.h"

#include <string>

namespace quench {

/// The rest of a sentence that starts with the file's name, and says what to do instead.
std::string describeOtherFormat(FileFormat format, llvm::StringRef file);

} // namespace quench
