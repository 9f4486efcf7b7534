// Takes a call's arguments from NumPy's files, and gives its results to them.
#pragma once

#include "lib/Host/Invocation.h"

namespace quench {

llvm::Expected<QuenchValue> readNpy(Invocation &invocation, llvm::StringRef path);

/// The contents of a .npy file, for a tensor, a number or a string.
llvm::Expected<std::string> encodeNpy(const Invocation &invocation, QuenchValue value);

/// Writes names and contents of .npy files as a .npz file.
llvm::Error writeNpz(llvm::ArrayRef<std::pair<std::string, std::string>> arrays,
                     llvm::raw_ostream &output);

} // namespace quench
