// The nd dialect, and how its element types correspond to dtypes.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::OpTrait {
/// The operation's result shares memory with no earlier tensor.
template <typename Op>
class NewTensor : public TraitBase<Op, NewTensor> {};
} // namespace mlir::OpTrait

namespace quench::nd {
mlir::LogicalResult verifySizes(mlir::Operation *op);
} // namespace quench::nd

#include "dialects/nd/IR/NdDialect.h.inc"
#include "dialects/nd/IR/NdEnums.h.inc"
#include "dialects/nd/IR/NdInterfaces.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/nd/IR/NdTypes.h.inc"
#define GET_OP_CLASSES
#include "dialects/nd/IR/NdOps.h.inc"

namespace quench::nd {

inline bool isNewTensor(mlir::Operation *op) {
  return op && op->hasTrait<mlir::OpTrait::NewTensor>();
}
inline bool isTensor(mlir::Value value) { return mlir::isa<TensorType>(value.getType()); }
inline TensorType typeOf(mlir::Value tensor) { return mlir::cast<TensorType>(tensor.getType()); }

/// On a `like` that stands in for a view of its first input which no strides can express.
constexpr llvm::StringLiteral kCopiedViewAttribute = "nd.copied_view";

/// On an operation from outside nd whose tensor is known to be row-major.
constexpr llvm::StringLiteral kRowMajorAttribute = "nd.row_major";

/// The tensor that `op` overwrites, if any.
mlir::Value writtenBy(mlir::Operation *op);

/// The tensor that `tensor` is a view or cast of, at any depth.
mlir::Value rootOf(mlir::Value tensor);

unsigned arity(Function function);
bool isDefinedOn(Function function, mlir::Type element);

} // namespace quench::nd
