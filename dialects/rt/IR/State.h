// What the evaluator leaves on a module for the pass that completes its state slots.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace quench::rt {

/// The words of lib/Abi/StateDescription.h as bytes, up to where the row of Slots will be.
constexpr llvm::StringLiteral kStateDescriptionAttribute = "rt.state_description";
/// The elements of each storage that the description numbers.
constexpr llvm::StringLiteral kStoragesAttribute = "rt.storages";
/// Those among them that a loaded state may view, also if no compiled method stores them.
constexpr llvm::StringLiteral kStorableAttribute = "rt.storable";
/// The caller gets results with no copy, and so can write to a weight among them.
constexpr llvm::StringLiteral kSharesResultsAttribute = "rt.shares_results";
/// Some public method of the model has not been compiled.
constexpr llvm::StringLiteral kLeavesOutMethodsAttribute = "rt.leaves_out_methods";
/// `--old-state`: the state gets no slot that it lacked in format 1.
constexpr llvm::StringLiteral kOldStateAttribute = "rt.old_state";
/// The bytes of lib/Abi/AttributeTable.h.
constexpr llvm::StringLiteral kAttributeTableAttribute = "rt.attribute_table";

} // namespace quench::rt
