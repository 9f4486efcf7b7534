// Spells the words of a command that users are meant to paste into a shell.
#pragma once

#include "llvm/ADT/StringExtras.h"

namespace quench {

inline std::string shellQuoted(llvm::StringRef word) {
  return "'" + llvm::join(llvm::split(word, '\''), "'\\''") + "'";
}

/// Quoted only if it has to be.
inline std::string shellWord(llvm::StringRef word) {
  auto isPlain = [](char c) { return llvm::isAlnum(c) || llvm::StringRef("-_./=,").contains(c); };
  return !word.empty() && llvm::all_of(word, isPlain) ? word.str() : shellQuoted(word);
}

} // namespace quench
