// Evaluates, at compile time, the operations that only move elements.
#pragma once

#include "dialects/plain/IR/Plain.h"

namespace quench::plain {

/// A constant with one element.
mlir::ElementsAttr constantOfNumber(mlir::TypedAttr number, mlir::Type element);

/// The tensor's elements, if it is made of constants and fills by views, reshapes, concatenations
/// and inserts. Otherwise null. An operand is followed only if `isDeep`, and must else be a
/// constant or a fill itself.
mlir::ElementsAttr constantOf(mlir::Value tensor, bool isDeep);

} // namespace quench::plain
