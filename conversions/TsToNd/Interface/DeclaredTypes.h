// Compares the types that users give with those that the model declares.
#pragma once

#include "conversions/TsToNd/Evaluator/Program.h"
#include "lib/Support/InputType.h"

namespace quench::evaluation {

/// The declared type, if it says all that compiling needs.
std::optional<InputType> completeType(const Model &model, mlir::Type declared);

/// The given type, if it fits, with all that the model says of its objects and enums.
std::optional<InputType> fittedType(const Model &model, const InputType &given,
                                    mlir::Type declared);

/// A type with blanks where the declaration does not say enough.
std::string draftOf(const Model &model, mlir::Type declared);

/// The class of a fitted object or enum.
ts::ClassOp classOf(const Model &model, const InputType &type);
/// The `detail` of a value of a fitted object, or of each member of a fitted enum.
llvm::SmallVector<int32_t> detailsOf(const Model &model, const InputType &type);

} // namespace quench::evaluation
