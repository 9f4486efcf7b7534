// Cuts a Python file into logical lines and tokens, as Python does.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Twine.h"

#include <vector>

namespace quench::python {

using llvm::StringRef;

/// A token is a part of the file's text. A string has its prefix and its quotes.
using Tokens = llvm::ArrayRef<StringRef>;

struct Line {
  size_t indent;
  std::vector<StringRef> tokens;
};

class Text {
public:
  /// Throws, as `fail` does, if a string or a bracket does not end.
  Text(StringRef name, StringRef bytes);
  Text(const Text &) = delete;

  /// Throws an error that names the token's line.
  [[noreturn]] void fail(StringRef token, const llvm::Twine &message) const;

  std::string name;
  std::string all; ///< Each of its lines ends in a line feed alone.
  std::vector<Line> lines;
  std::vector<StringRef> comments;
};

bool isName(StringRef token);

/// The index after a token, or after the bracket that closes it.
size_t after(Tokens tokens, size_t index);

/// What commas separate, with or without brackets around all of it.
std::vector<Tokens> itemsOf(Tokens tokens);

} // namespace quench::python
