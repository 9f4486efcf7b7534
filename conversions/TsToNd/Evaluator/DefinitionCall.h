// Runs the function that defines a called operator, in the form that the call asks for.
#pragma once

#include "conversions/TsToNd/Evaluator/Evaluator.h"

namespace quench::evaluation {

/// One function serves an operator's plain, in-place and `out=` forms. Whatever differs between
/// operators is in their tags and variants, which lib/Operators/core/{tags,roles}.py declare.
class DefinitionCall {
public:
  DefinitionCall(Evaluator &evaluator, ts::OperatorCallOp op, ts::Definition definition);

  /// No argument is Unknown.
  Fact run(Facts arguments);

private:
  /// No argument is a union.
  Fact runOnEncoded(Facts arguments);

  Fact plainForm(Facts arguments);
  Fact inPlaceForm(Facts arguments);
  /// For an operator such as `unsqueeze_`, which changes a tensor's sizes and not its elements.
  Fact inPlaceViewForm(Facts arguments);
  Fact outForm(Facts arguments);

  /// Calls the function, unless LibTorch has no kernel for the dtypes.
  Fact compute(Facts arguments);
  /// The result, with the strides that LibTorch would give it if the operator is pointwise.
  Fact laidOut(Facts arguments, Fact result);

  Evaluator &e;
  ts::OperatorCallOp op;
  ts::Definition definition;
  mlir::func::FuncOp function;
  /// As in "add". Empty unless a user's code calls the library's definition of an aten operator:
  /// only such a call is held to LibTorch's kernels and strides.
  llvm::StringRef atenName;
};

} // namespace quench::evaluation
