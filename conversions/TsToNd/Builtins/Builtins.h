// The operators that the evaluator knows by itself: the core of the language, and the primitives.
// All others are written in the operator library, in terms of these.
#pragma once

#include "conversions/TsToNd/Evaluator/Evaluator.h"

namespace quench::evaluation {

/// Which overloads of a name a builtin stands for, by the declared type of the first argument.
enum class Receiver { Anything, Numbers, Str, List, Dict };

struct Builtin {
  static constexpr size_t kAll = SIZE_MAX;

  llvm::StringLiteral name; ///< Without the overload.
  Receiver receiver;
  /// Returns the result, or null for an overload that it does not handle.
  Fact (*evaluate)(Evaluator &evaluator, Facts arguments);
  size_t splitArguments = kAll; ///< The arguments after this many may arrive as unions.
};

llvm::ArrayRef<Builtin> numberBuiltins();
llvm::ArrayRef<Builtin> stringBuiltins();
llvm::ArrayRef<Builtin> sequenceBuiltins();
llvm::ArrayRef<Builtin> dictionaryBuiltins();
llvm::ArrayRef<Builtin> comparisonBuiltins();
llvm::ArrayRef<Builtin> primitiveBuiltins();
llvm::ArrayRef<Builtin> gradientBuiltins();
llvm::ArrayRef<Builtin> wholeOperatorBuiltins();

/// What the library's definition would give, for the few questions that it asks most. Else null.
Fact shortcut(Evaluator &evaluator, llvm::StringRef schema, Facts arguments);

/// The element of a tensor of rank 0 that still holds what it was made with. Else null.
Fact knownElement(Evaluator &evaluator, Fact tensor);

/// Whether the library or a builtin defines the operator.
bool hasDefinition(Library &library, ts::OperatorCallOp op);

/// Gives `call` an argument for each parameter of the definition: by position, by keyword, or its
/// default. A leading List[Tensor] takes all inputs, and `outputs` the number of results.
Fact callWithoutSchema(Evaluator &evaluator, ts::OperatorCallOp op, mlir::func::FuncOp definition,
                       Facts arguments, llvm::function_ref<Fact(Facts)> call);

/// In a method that takes gradients, marks what LibTorch would save for the model's operator.
Fact noteSavedTensors(Evaluator &evaluator, ts::OperatorCallOp op, Facts operands, Fact result);
/// Evaluates a model's operator on numbers, of which one is a Scalar, as LibTorch does.
Fact callOnScalars(Evaluator &evaluator, ts::OperatorCallOp op, Facts operands,
                   llvm::function_ref<Fact(Facts)> call);

/// Ends a path that no run takes, though the evaluator could not prove it earlier.
Fact unreachable(Evaluator &evaluator);

/// Python's `==` on anything that holds no tensor.
Fact equals(Evaluator &evaluator, Fact a, Fact b);
Fact compareNumbers(Evaluator &evaluator, Comparison comparison, Fact a, Fact b);

Fact lengthOf(Evaluator &evaluator, Fact sequence);
/// A tuple of the `count` items of a list or a tuple.
Fact unpack(Evaluator &evaluator, Fact sequence, int64_t count);
Fact buildDictionary(Evaluator &evaluator, Facts keysAndValues);
/// The form of any element of a run-time list, or any value of a run-time dictionary.
Form anyElement(Evaluator &evaluator, Site site);
/// The same container at run time, to be read from.
Fact atRunTime(Evaluator &evaluator, Fact container);

} // namespace quench::evaluation
