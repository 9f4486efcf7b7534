// The ts dialect, and the names under which a ts module records what it was read from.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"

#include "dialects/ts/TsDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/ts/TsTypes.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/ts/TsAttributes.h.inc"
#define GET_OP_CLASSES
#include "dialects/ts/TsOps.h.inc"

namespace quench::ts {

/// On a model: the ts.global that is `self`.
constexpr llvm::StringLiteral kRootAttribute = "ts.root";
/// On the calls of `__enter__` and `__exit__` that a `with` statement makes.
constexpr llvm::StringLiteral kWithAttribute = "ts.with";
/// On a function's argument.
constexpr llvm::StringLiteral kNameAttribute = "ts.name", kDefaultAttribute = "ts.default";
/// On a function's argument: the type, as `--input` spells it, that it has unless one is given.
constexpr llvm::StringLiteral kInputTypeAttribute = "ts.input";
/// On a call of an operator that has no schema: the names of its last arguments.
constexpr llvm::StringLiteral kKeywordsAttribute = "ts.keywords";
/// On a call that a reader has added, and that the user never wrote.
constexpr llvm::StringLiteral kImpliedAttribute = "ts.implied";

/// The type as TorchScript spells it.
std::string spell(mlir::Type type);

} // namespace quench::ts
