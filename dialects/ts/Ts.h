// The ts dialect, and the names under which a ts module records what it was read from.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"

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
/// On a model: the names and the contents of the archive's extra files, in turn.
constexpr llvm::StringLiteral kExtraFilesAttribute = "ts.extra_files";
/// On a global that is stored as bytes and decoded when an instance starts, and on those within it.
constexpr llvm::StringLiteral kTableAttribute = "ts.table", kPartAttribute = "ts.part";
/// On a function's argument.
constexpr llvm::StringLiteral kNameAttribute = "ts.name", kDefaultAttribute = "ts.default";
/// On a function's argument: the type, as `--input` spells it, that it has unless one is given.
constexpr llvm::StringLiteral kInputTypeAttribute = "ts.input";

inline bool isModule(ClassOp type) { return !type.getSpelling(); }

/// The items of an optional array.
inline llvm::ArrayRef<mlir::Attribute> itemsOf(mlir::Attribute array) {
  return array ? mlir::cast<mlir::ArrayAttr>(array).getValue() : llvm::ArrayRef<mlir::Attribute>();
}

/// Whether a value of TorchScript can have the type.
bool isValueType(mlir::Type type);

/// The type as TorchScript spells it.
std::string spell(mlir::Type type);

} // namespace quench::ts
