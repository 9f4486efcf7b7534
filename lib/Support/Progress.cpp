#include "lib/Support/Progress.h"

#include "llvm/Support/Process.h"
#include "llvm/Support/raw_ostream.h"

#include <mutex>

namespace quench {

void showProgress(const llvm::Twine &text) {
  static const bool isTerminal = llvm::sys::Process::StandardErrHasColors();
  static std::mutex turn;
  std::scoped_lock lock(turn);
  if (isTerminal)
    llvm::errs() << "\r\x1b[K" << text;
}

} // namespace quench
