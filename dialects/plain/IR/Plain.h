// The plain dialect, and the attributes with which a module reaches and leaves nd-to-plain.
#pragma once

#include "dialects/nd/IR/Nd.h"

#include "dialects/plain/IR/PlainDialect.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/plain/IR/PlainAttributes.h.inc"
#define GET_OP_CLASSES
#include "dialects/plain/IR/PlainOps.h.inc"

namespace quench::plain {

/// From the evaluator: the attribute's path for each state slot; and for each storage its elements,
/// the path of a tensor that views it, and that tensor's sizes if it shows all of it in order.
constexpr llvm::StringLiteral kSlotPathsAttribute = "plain.slot_paths",
                              kStoragePathsAttribute = "plain.storage_paths";

/// On an rt.box of pairs: the detail that it had as one of complex numbers.
constexpr llvm::StringLiteral kComplexDetailAttribute = "plain.complex_detail";

/// On a function: arrays of EndAttr.
constexpr llvm::StringLiteral kInputsAttribute = "plain.inputs",
                              kOutputsAttribute = "plain.outputs";
/// On a function for ONNX: JSON with the names of its parameters and the form of its result.
constexpr llvm::StringLiteral kSignatureAttribute = "plain.signature";
/// The function that gives the first value of each piece of state, if there is any.
constexpr llvm::StringLiteral kInitialState = "initial_state";

llvm::SmallVector<EndAttr> endsOf(mlir::Operation *function, llvm::StringRef attribute);

/// The tensor and dimension that this one takes its size from, which may be itself.
std::pair<mlir::Value, int64_t> originOfSize(mlir::Value tensor, int64_t dimension);
/// A constant, or a value that the program has for this size. Null if it has none.
mlir::OpFoldResult knownSize(mlir::Value tensor, int64_t dimension);
/// Whether it is plain to see that this is the dimension's size.
bool hasSize(mlir::Value tensor, int64_t dimension, mlir::OpFoldResult size);
bool hasSizes(mlir::Value tensor, mlir::ValueRange sizes);

} // namespace quench::plain
