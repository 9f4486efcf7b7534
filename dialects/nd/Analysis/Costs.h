// What elementwise functions cost.
#pragma once

#include "dialects/nd/IR/Nd.h"

namespace quench::nd {

/// Whether the function takes as long as a dozen additions or more.
inline bool isCostly(Function function) {
  return function >= Function::Sqrt || function == Function::Pow || function == Function::Atan2;
}

} // namespace quench::nd
