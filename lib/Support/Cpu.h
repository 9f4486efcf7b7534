// What code generation needs to know about a processor.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace quench {

struct Cpu {
  std::string name;
  std::string features; ///< As LLVM spells them: "+avx2,+fma".
  int64_t vectorBytes;
  int64_t vectorRegisters;
  int64_t cacheBytes; ///< The least that such a core has for itself in its second level.

  /// Takes "native" or LLVM's name for an x86-64 processor or level.
  static llvm::Expected<Cpu> named(llvm::StringRef name);

  /// How many columns of a product one register tile covers, and so how its weights are packed.
  /// `columns` is the whole width, where that is known.
  int64_t panelWidth(int64_t elementBytes, std::optional<int64_t> columns) const;
};

} // namespace quench
