// Settles the types of a method's parameters, and builds the function that the runtime calls.
#pragma once

#include "conversions/TsToNd/Evaluator/Evaluator.h"
#include "conversions/TsToNd/Interface/Methods.h"
#include "lib/Support/InputType.h"

namespace quench::evaluation {

struct Parameter {
  std::string name;
  InputType type;
  mlir::Attribute fallback; ///< The default value, if the type admits it.
};

struct Signature : Method {
  std::vector<Parameter> parameters; ///< Without `self`.
  bool runsHooks = false; ///< Then it is named `__call__`, and `function` is still `forward`.
};

/// Combines the types that the user gave with the declared ones. `withHooks` matters only for
/// the `forward` of a module that has some.
llvm::Expected<Signature> resolveSignature(const Model &model, const MethodRequest &request,
                                           bool withHooks);

/// The first argument is the outermost module.
Fact invokeMethod(Evaluator &evaluator, const Signature &signature, Facts arguments);

/// What a method that takes gradients assumes of a call. A tensor that each call has, as one in a
/// tuple or under a fixed key, is named by its type in the signature.
struct ArgumentCase {
  int64_t number = 0;
  /// Dictionaries stay the caller's, and any container may hold one of those tensors.
  bool isGeneral = false;
  /// A method without gradients has its dictionaries with fixed keys read into virtual ones too.
  bool readsDictionaries = false;
  llvm::DenseMap<const InputType *, const InputType *> sameAs; ///< All others are distinct.
  llvm::MapVector<const InputType *, Fact> tensors;            ///< The evaluation fills this.
};

/// Of the containers that are passed for a part of a signature.
inline Site siteOf(const InputType &type) { return Decisions::child(Decisions::kRoot, &type); }

/// Evaluates the method on boxed arguments that the runtime has checked, and gives its result.
Fact evaluateMethod(Evaluator &evaluator, const Signature &signature, mlir::ValueRange arguments,
                    ArgumentCase &assumed);

} // namespace quench::evaluation
