// What code generation needs to know about a processor.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace quench {

struct Cpu {
  enum Architecture { X86, AArch64, Wasm };

  Architecture architecture;
  std::string name;
  uint64_t needs; ///< A bit for each of runtime::kX86Features, or kAArch64Features, that it has.
  int64_t vectorBytes;
  int64_t vectorRegisters;
  int64_t cacheBytes; ///< What such a core has for itself in its second level.

  /// Takes "native", LLVM's name for an x86-64 or AArch64 processor or level, "aarch64", or one of
  /// WebAssembly's "simd128" and "relaxed-simd".
  static llvm::Expected<Cpu> named(llvm::StringRef name);
  /// Takes names with commas between them, and puts the one with the widest vectors last.
  static llvm::Expected<std::vector<Cpu>> allNamed(llvm::StringRef names);

  /// Takes LLVM's name for a feature.
  bool has(llvm::StringRef feature) const;
  bool hasFma() const;
  bool convertsHalves() const { return architecture == AArch64 || has("f16c"); }
  /// Whether one instruction adds two products of bf16 to each f32 sum.
  bool multipliesBf16() const { return has("bf16") || (has("avx512bf16") && vectorBytes == 64); }
  /// As LLVM spells them: "+avx2,+fma".
  std::string features() const;
  int64_t pointerBytes() const { return architecture == Wasm ? 4 : 8; }

  /// How many columns of a matmul one register tile covers, and so how its weights are packed.
  /// `columns` is the whole width, where that is known.
  int64_t panelWidth(int64_t elementBytes, std::optional<int64_t> columns) const;
};

} // namespace quench
