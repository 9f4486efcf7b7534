// The optional parts of x86-64 that generated code may use, and where CPUID reports each.
#pragma once

#include <stdint.h>

namespace quench::runtime {

struct X86Feature {
  enum Register : uint8_t { A, B, C, D };
  /// The bits of XCR0 that say that the operating system saves the registers.
  enum Saved : uint8_t { Always = 0, Ymm = 0x06, Zmm = 0xe6 };

  const char *name; ///< LLVM's.
  uint32_t leaf;
  uint8_t subleaf;
  Register answer;
  uint8_t bit;
  Saved saved;
  uint8_t level; ///< The first x86-64-vN that has it, or 5.
};

constexpr X86Feature kX86Features[] = {
    {"sse3", 1, 0, X86Feature::C, 0, X86Feature::Always, 2},
    {"ssse3", 1, 0, X86Feature::C, 9, X86Feature::Always, 2},
    {"sse4.1", 1, 0, X86Feature::C, 19, X86Feature::Always, 2},
    {"sse4.2", 1, 0, X86Feature::C, 20, X86Feature::Always, 2},
    {"popcnt", 1, 0, X86Feature::C, 23, X86Feature::Always, 2},
    {"avx", 1, 0, X86Feature::C, 28, X86Feature::Ymm, 3},
    {"avx2", 7, 0, X86Feature::B, 5, X86Feature::Ymm, 3},
    {"fma", 1, 0, X86Feature::C, 12, X86Feature::Ymm, 3},
    {"f16c", 1, 0, X86Feature::C, 29, X86Feature::Ymm, 3},
    {"bmi", 7, 0, X86Feature::B, 3, X86Feature::Always, 3},
    {"bmi2", 7, 0, X86Feature::B, 8, X86Feature::Always, 3},
    {"lzcnt", 0x80000001, 0, X86Feature::C, 5, X86Feature::Always, 3},
    {"avx512f", 7, 0, X86Feature::B, 16, X86Feature::Zmm, 4},
    {"avx512dq", 7, 0, X86Feature::B, 17, X86Feature::Zmm, 4},
    {"avx512cd", 7, 0, X86Feature::B, 28, X86Feature::Zmm, 4},
    {"avx512bw", 7, 0, X86Feature::B, 30, X86Feature::Zmm, 4},
    {"avx512vl", 7, 0, X86Feature::B, 31, X86Feature::Zmm, 4},
    {"avx512vnni", 7, 0, X86Feature::C, 11, X86Feature::Zmm, 5},
    {"avxvnni", 7, 1, X86Feature::A, 4, X86Feature::Ymm, 5},
    {"prfchw", 0x80000001, 0, X86Feature::C, 8, X86Feature::Always, 5},
    {"avx512bf16", 7, 1, X86Feature::A, 5, X86Feature::Zmm, 5},
};

} // namespace quench::runtime
