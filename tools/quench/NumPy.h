// Reads and writes NumPy's file formats.
#pragma once

#include "tools/quench/Session.h"

namespace quench {

llvm::Expected<QuenchValue> readNpy(Session &session, llvm::StringRef path);

/// The contents of a .npy file, for a tensor, a number or a string.
llvm::Expected<std::string> encodeNpy(const Session &session, QuenchValue value);

/// Writes names and contents of .npy files as a .npz file.
llvm::Error writeNpz(llvm::ArrayRef<std::pair<std::string, std::string>> arrays,
                     llvm::raw_ostream &output);

} // namespace quench
