// Quantised, sparse and MKLDNN tensors, and generators. Each is a tuple of its parts, with a detail
// for its encoding, so it joins and boxes as tuples do. Only lib/Operators knows what it means.
#pragma once

#include "conversions/TsToNd/Evaluator/Evaluator.h"

namespace quench::evaluation {

struct Encoding {
  llvm::StringLiteral name;
  llvm::StringLiteral family;       ///< The key of its variants, and its operators' namespace.
  llvm::StringLiteral noun, advice; ///< For a method that returns one.
  /// For `callOnPlainTensors`. A generator has neither.
  std::optional<ts::Implicit> operand, result;
};

/// Negative, where any other tuple's detail is its length.
int32_t detailOfEncoding(llvm::StringRef name);

template <typename FormOrNode>
bool hasEncoding(const FormOrNode &value, llvm::StringRef name) {
  return value.kind == Kind::Tuple && value.detail == detailOfEncoding(name);
}

template <typename FormOrNode>
bool isEncodedTensor(const FormOrNode &value) {
  return value.kind == Kind::Tuple && value.detail < 0 && !hasEncoding(value, "generator");
}

Fact encoded(Evaluator &evaluator, llvm::StringRef encoding, Facts parts);

/// An encoding that the value may have, or anything inside it. Otherwise null.
const Encoding *encodingWithin(Evaluator &evaluator, Fact fact);

/// An encoding that may arrive at a parameter that is declared to take plain tensors. The operators
/// in a family's own namespace take it as it is.
const Encoding *unexpectedEncoding(Evaluator &evaluator, llvm::StringRef schema,
                                   mlir::func::FuncOp definition, Facts arguments);

/// Runs an operator that knows only plain tensors: the library says what it gets in the place of
/// each encoded one, and what becomes of its result. No argument is a union.
Fact callOnPlainTensors(Evaluator &evaluator, llvm::StringRef schema, const Encoding &encoding,
                        Facts arguments, llvm::function_ref<Fact(Facts)> call);

/// Has `call` draw from the generator among the arguments, if there is one.
Fact callWithGenerator(Evaluator &evaluator, Facts arguments, llvm::function_ref<Fact()> call);

} // namespace quench::evaluation
