// The one error of all readers of files.
#pragma once

#include "llvm/ADT/Twine.h"

#include <stdexcept>

namespace quench {

/// What is wrong with a file, as the rest of a sentence that starts with its name. The function
/// that knows the name catches it.
struct BadFile : std::runtime_error {
  explicit BadFile(const llvm::Twine &problem) : runtime_error(problem.str()) {}
};

constexpr const char *kCutOff = "is cut off or damaged";

} // namespace quench
