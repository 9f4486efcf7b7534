// The tables that say which function defines which operator. The operator library has them, and so
// does a model that has been given the functions of `--ops`.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace quench::ts {

/// Dictionaries from a schema's name to the function that defines it; to the one whose result it
/// writes to its first argument; to the one whose result that becomes; and to a pair of the one
/// whose results go to its last arguments, and the sources of that function's arguments.
constexpr llvm::StringLiteral kOperatorsAttribute = "ts.operators",
                              kInPlaceAttribute = "ts.in_place",
                              kInPlaceViewAttribute = "ts.in_place_view", kOutAttribute = "ts.out";
/// A source is one of these, or the number of an operand.
constexpr int64_t kLeftOut = -1, kDTypeOfOut = -2;
/// Before a name, it stands for every namespace but PyTorch's own.
constexpr llvm::StringLiteral kAnyNamespace = "*::";
/// The functions of `--ops` start with this.
constexpr llvm::StringLiteral kUsersPrefix = "_ops.";

struct Definition {
  enum Form { Plain, InPlace, InPlaceView, Out };
  Form form = Plain;
  mlir::FlatSymbolRefAttr symbol; ///< Null if there is no definition.
  llvm::ArrayRef<int64_t> sources;
};

/// The module may be null, or have no tables.
Definition findDefinition(mlir::ModuleOp module, llvm::StringRef schema);

inline bool isPyTorchs(llvm::StringRef schema) {
  return schema.starts_with("aten::") || schema.starts_with("prim::") ||
         schema.starts_with("quantized::");
}

} // namespace quench::ts
