// How a dialect states which discardable attributes it has, and what each must be.
#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

namespace quench {

struct DeclaredAttribute {
  llvm::StringLiteral name;
  bool (*mayCarry)(mlir::Operation *);
  bool (*isValid)(mlir::Attribute);
  llvm::StringLiteral expected; ///< The two tests in words.
};

template <typename... Ops>
bool isOp(mlir::Operation *op) {
  return mlir::isa<Ops...>(op);
}

template <typename... Attrs>
bool isAttr(mlir::Attribute value) {
  return mlir::isa<Attrs...>(value);
}

template <typename Item>
bool isArrayOf(mlir::Attribute value) {
  auto array = mlir::dyn_cast<mlir::ArrayAttr>(value);
  return array && llvm::all_of(array, isAttr<Item>);
}

inline mlir::LogicalResult verifyDeclared(llvm::ArrayRef<DeclaredAttribute> all,
                                          mlir::Operation *op, mlir::NamedAttribute attribute) {
  for (const DeclaredAttribute &declared : all) {
    if (declared.name != attribute.getName())
      continue;
    if (declared.mayCarry(op) && declared.isValid(attribute.getValue()))
      return mlir::success();
    return op->emitError() << attribute.getName() << " must be " << declared.expected;
  }
  return op->emitError() << attribute.getName() << " is not declared by its dialect";
}

} // namespace quench
