// Goes between arguments and their types, for `quench verify`.
#pragma once

#include "lib/Reader/Reference.h"

namespace quench {

/// The type of an argument of `quench run`, with all sizes open.
llvm::Expected<std::string> typeOfLiteral(llvm::StringRef text);

/// Makes up arguments for the method. The first open size is a batch, and later ones are lengths.
struct Scale {
  int64_t batch, length, step; ///< Each length is a step above the one before.
};
llvm::Expected<std::vector<QuenchValue>> makeArguments(Invocation &ours, Reference &reference,
                                                       const QuenchMethod &method, Scale scale);

std::string spellType(const Invocation &ours, QuenchValue value, bool withValues);

} // namespace quench
