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
llvm::Expected<std::vector<QuenchValue>> makeArguments(Invocation &ours, const QuenchMethod &method,
                                                       Scale scale);

/// One number of made-up arguments that their types leave open.
struct Choice {
  enum Kind {
    Size,
    Int,
    Fill, ///< Of an integer tensor, as for randomTensor.
    Count ///< A list's length; or it picks a bool, a float, or a member of a union or an enum.
  };
  Kind kind;
  std::string name;
  std::string owner; ///< Which part of the arguments has it first.
  int64_t value;
};
using Choices = std::vector<Choice>;

/// Follows the choices, and adds by the scale those that are missing. Fails if the dynamic sizes of
/// a tensor multiply to more than `maxElements`.
llvm::Expected<std::vector<QuenchValue>> makeArguments(Invocation &ours, const QuenchMethod &method,
                                                       Scale scale, Choices &choices,
                                                       int64_t maxElements);

/// An instance of no model, for the arguments of a Call.
std::shared_ptr<Invocation> makeHolder();

std::string spellType(const Invocation &ours, QuenchValue value, bool withValues);
std::string spellCall(const Call &call);

} // namespace quench
