// Values as Python writes them: parsed from arguments, and printed as results.
#pragma once

#include "lib/Host/Invocation.h"

namespace quench {

/// The name of a .npy file stands for its tensor.
llvm::Expected<QuenchValue> parseLiteral(Invocation &invocation, llvm::StringRef text);

/// A tensor is printed as its type and its elements, of which a long dimension shows only the ends.
void printValue(const Invocation &invocation, QuenchValue value, llvm::raw_ostream &output);

} // namespace quench
