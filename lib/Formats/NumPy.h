// The header of NumPy's .npy format.
#pragma once

#include "quench/quench.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace quench {

constexpr llvm::StringLiteral kNpyMagic = "\x93NUMPY";
constexpr std::pair<llvm::StringLiteral, QuenchDType> kNpyDTypes[] = {
    {"b1", QUENCH_B8},  {"u1", QUENCH_U8},  {"i1", QUENCH_I8},   {"i2", QUENCH_I16},
    {"i4", QUENCH_I32}, {"i8", QUENCH_I64}, {"f2", QUENCH_F16},  {"f4", QUENCH_F32},
    {"f8", QUENCH_F64}, {"c8", QUENCH_C64}, {"c16", QUENCH_C128}};

struct NpyArray {
  QuenchTensor tensor{}; ///< With no data.
  llvm::StringRef elements;
  bool isBigEndian = false;

  /// Copies the elements in this machine's byte order.
  void copyTo(char *memory) const;
};

/// Gives what is wrong, if anything, as the rest of a sentence that starts with the file's name.
std::string parseNpyHeader(llvm::StringRef file, NpyArray &array);

/// Whether the sizes are within the limits, even if each 0 among them were 1.
bool areValidSizes(llvm::ArrayRef<int64_t> sizes);

} // namespace quench
