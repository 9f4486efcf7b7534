// One line that says what a long compilation is doing, and for how long it has run.
//
// It appears once the process is two seconds old, on standard error if that is a terminal. The
// Python package names another descriptor in QUENCH_PROGRESS_FD, or leaves that empty for none.
#pragma once

#include "llvm/ADT/Twine.h"

namespace quench {

/// Names the step that begins. An empty text clears the line until the next, so that something else
/// can be printed. Any thread may call this.
void showProgress(const llvm::Twine &text);

} // namespace quench
