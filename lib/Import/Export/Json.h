// Reads the JSON of an archive, which may be damaged. Whatever is not as expected throws a BadFile.
#pragma once

#include "llvm/Support/JSON.h"

namespace quench::exported {

using llvm::StringRef;

/// Also takes the bare `Infinity` and `NaN` that Python writes, as strings.
llvm::json::Value parseJson(StringRef text, StringRef name);

/// A value, with the key that it was found under. The parsed text must outlive it.
class Json {
public:
  Json(const llvm::json::Value &value, StringRef key) : value(&value), key(key) {}

  Json operator[](StringRef field) const;
  /// Gives nothing for a field that is missing or null.
  std::optional<Json> find(StringRef field) const;
  std::vector<Json> items() const;
  /// By their keys.
  std::vector<std::pair<StringRef, Json>> fields() const;
  /// The one field of an object that stands for a union.
  std::pair<StringRef, Json> choice() const;

  StringRef text() const;
  int64_t integer() const;
  double real() const;
  bool boolean() const;
  const llvm::json::Value &raw() const { return *value; }

private:
  [[noreturn]] void expected(StringRef what) const;

  const llvm::json::Value *value;
  StringRef key;
};

} // namespace quench::exported
