// One line on standard error that says what a long compilation is doing, if that is a terminal.
#pragma once

#include "llvm/ADT/Twine.h"

namespace quench {

/// Replaces the line; an empty text clears it. Any thread may call this.
void showProgress(const llvm::Twine &text);

} // namespace quench
