// Goes between arguments and their types, for `quench verify`.
#pragma once

#include "tools/quench/Reference/Reference.h"

namespace quench {

/// Gives each argument of `quench run` that has no type yet its own, with all sizes open.
llvm::Error addTypesOfLiterals(std::vector<std::string> &types,
                               llvm::ArrayRef<std::string> literals);

/// Makes up arguments for the method. The first dynamic size is a batch, and later ones are
/// lengths.
struct Scale {
  int64_t batch, length, step; ///< Each length is a step above the one before.
};
llvm::Expected<std::vector<QuenchValue>> makeArguments(Invocation &ours, Reference &reference,
                                                       const QuenchMethod &method, Scale scale);

std::string spellType(const Invocation &ours, QuenchValue value, bool withValues);

} // namespace quench
