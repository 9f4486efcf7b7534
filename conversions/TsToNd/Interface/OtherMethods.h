// Finds the methods that come along unasked, and the most of them that compile together.
#pragma once

#include "conversions/TsToNd/Interface/Signature.h"

namespace quench::evaluation {

struct OtherMethod {
  Signature signature;
  std::string needs; ///< The name of a method that it must not come without, if any.
};

/// Each public method that needs no types, of the outermost module and of each submodule that has
/// been asked for. A `forward` that is compiled with its hooks also comes without them.
std::vector<OtherMethod> otherMethodsOf(const Model &model, llvm::ArrayRef<MethodRequest> requests,
                                        llvm::ArrayRef<Signature> requested);

/// Appends the others in order, except for each with which the methods so far no longer compile.
/// As that is rare, many are tried at a time.
void addOtherMethods(std::vector<Signature> &signatures, llvm::ArrayRef<OtherMethod> others,
                     llvm::function_ref<bool(llvm::ArrayRef<Signature>)> compiles);

} // namespace quench::evaluation
