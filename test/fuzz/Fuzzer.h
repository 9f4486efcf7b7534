// What the fuzzers share. Each defines `fuzz`, which must survive any bytes.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <cstdio>
#include <cstdlib>

namespace quench {

void fuzz(llvm::StringRef bytes);

inline void expect(bool holds, const char *promise) {
  if (holds)
    return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

} // namespace quench

extern "C" int LLVMFuzzerTestOneInput(const char *bytes, size_t count) {
  quench::fuzz({bytes, count});
  return 0;
}
