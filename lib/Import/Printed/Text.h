// The text of a log, as plain UTF-8 whatever saved it, and a cursor that reads it.
#pragma once

#include "mlir/IR/Location.h"

namespace quench::printed {

using llvm::StringRef;

/// Thrown for text that cannot be read. Like every StringRef here, `place` lies in the Text.
struct Misprint {
  StringRef place;
  std::string message;
};

class Text {
public:
  /// Keeps the lines, and takes off what a quotation or a logger has put before each.
  Text(StringRef path, StringRef bytes);
  Text(const Text &) = delete;
  Text &operator=(const Text &) = delete;

  StringRef all() const { return text; }
  unsigned lineNumber(StringRef place) const;
  /// Shows the line without its scope, which is long and says less than its source comment.
  mlir::Location location(mlir::MLIRContext *context, StringRef place) const;

private:
  std::string path, text;
  std::vector<size_t> lineStarts;
};

/// Skips white space before each token.
class Cursor {
public:
  explicit Cursor(StringRef text) : rest(text) {}

  bool sees(StringRef token) { return (rest = rest.ltrim()).starts_with(token); }
  bool take(StringRef token) { return sees(token) && rest.consume_front(token); }
  void expect(StringRef token);
  /// Letters, digits, underscores and the characters of `others`.
  StringRef word(StringRef others = "");
  /// Up to the first of `stops` that is outside all brackets and strings.
  StringRef balanced(StringRef stops);
  /// Calls `item` for each of a list that commas part, and takes the closing token.
  void sequence(StringRef close, llvm::function_ref<void()> item);
  [[noreturn]] void fail(const llvm::Twine &message) const;

  StringRef rest;
};

} // namespace quench::printed
