// The nodes of TorchScript's language that have no blocks, and the ts operations that they become.
#pragma once

#include "mlir/IR/Builders.h"

namespace quench {

enum class Construct {
  Uninitialized,
  Build,
  Unpack,
  TupleSlice,
  GetAttr,
  SetAttr,
  EnumName,
  EnumValue,
  Cast,
  IsInstance,
  Raise,
  CallMethod,
};

/// Takes a node's kind, such as prim::TupleUnpack. Gives nothing for any other node.
std::optional<Construct> constructOf(llvm::StringRef kind);

struct ConstructAttributes {
  llvm::StringRef name;                 ///< Of an attribute or a method.
  size_t begin = 0, end = 0;            ///< Of a tuple's slice.
  llvm::SmallVector<mlir::Type> tested; ///< By `isinstance`.
};

/// The caller has checked that the results and the inputs suit the construct.
mlir::Operation *buildConstruct(mlir::OpBuilder &builder, mlir::Location location,
                                Construct construct, mlir::TypeRange results, mlir::ValueRange in,
                                const ConstructAttributes &attributes);

} // namespace quench
