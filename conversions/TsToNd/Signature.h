// Settles the types of a method's parameters, and builds the function that the runtime calls.
#pragma once

#include "conversions/TsToNd/Evaluator.h"
#include "lib/Support/InputType.h"

namespace quench::evaluation {

struct Parameter {
  std::string name;
  InputType type;
  mlir::Attribute fallback; ///< The default value, if the type admits it.
};

struct Signature {
  std::string name;
  mlir::func::FuncOp function;
  std::vector<Parameter> parameters; ///< Without `self`.
};

/// Combines the types that the user gave with the declared ones.
llvm::Expected<Signature> resolveSignature(const Model &model, const MethodRequest &request);

/// Evaluates the method on boxed arguments that the runtime has checked, and gives its result.
Fact evaluateMethod(Evaluator &evaluator, const Signature &signature, mlir::ValueRange arguments);

} // namespace quench::evaluation
