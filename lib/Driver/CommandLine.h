// Reads a tool's arguments in order, since an --input belongs to the --method before it.
#pragma once

#include "lib/Support/Process/Faults.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace quench {

/// Prints the error, if there is one.
int exitStatus(llvm::Error error);

/// Skips the destructors of LibTorch's tables, which take longer than a small compilation.
[[noreturn]] void exitAtOnce(int status);

class CommandLine {
public:
  /// Answers --help and --version by itself, and exits. The help's first paragraph is the usage.
  /// After a first argument `--for-python`, messages leave out what only suits a shell.
  CommandLine(llvm::ArrayRef<char *> arguments, llvm::StringRef help);

  bool empty() const { return rest.empty(); }
  llvm::ArrayRef<char *> remaining() const { return rest; }
  /// Each of these takes the next argument if it fits. An option is `NAME VALUE` or `NAME=VALUE`.
  bool flag(llvm::StringRef name);
  std::optional<std::string> option(llvm::StringRef name);
  /// Rejects what looks like an option.
  std::string positional();

  /// The whole command as a shell takes it, without this method and its types. Empty for Python.
  std::string retypedWithout(llvm::StringRef method) const;

  [[noreturn]] void reject(const llvm::Twine &message) const;

private:
  llvm::ArrayRef<char *> all, rest;
  llvm::StringRef help;
  bool isForPython;
};

} // namespace quench
