// What the reader of an archive records for the model's callers, beyond its code.
#pragma once

#include "dialects/ts/Ts.h"

namespace quench::ts {

/// On a class that is no module, and on an enum: its name in the type of an argument.
constexpr llvm::StringLiteral kSpellingAttribute = "ts.spelling";
/// On a class that is no module: the declared type of each field.
constexpr llvm::StringLiteral kFieldTypesAttribute = "ts.field_types";
/// On an enum: the ts.global of each member, whose fields are its name and its value.
constexpr llvm::StringLiteral kMembersAttribute = "ts.members";
/// On a module's class: the values of its `__constants__`, by name.
constexpr llvm::StringLiteral kConstantsAttribute = "ts.constants";
/// On a module's class, if it has any: the names of the methods that run around `forward`.
constexpr llvm::StringLiteral kPreHooksAttribute = "ts.pre_hooks", kHooksAttribute = "ts.hooks";
/// On a model: the names and the contents of the archive's extra files, in turn.
constexpr llvm::StringLiteral kExtraFilesAttribute = "ts.extra_files";

inline bool isModule(ClassOp type) { return !type->hasAttr(kSpellingAttribute); }

/// The attribute as an array, which is empty if there is none.
inline llvm::ArrayRef<mlir::Attribute> listOf(mlir::Operation *op, llvm::StringRef attribute) {
  auto list = op->getAttrOfType<mlir::ArrayAttr>(attribute);
  return list ? list.getValue() : llvm::ArrayRef<mlir::Attribute>();
}

} // namespace quench::ts
