// Tells whether stages depend on each other, and whether they do so only within each row.
#pragma once

#include "dialects/kernel/Analysis/Stage.h"

namespace quench::kernel {

using MayAlias = llvm::function_ref<bool(mlir::Value, mlir::Value)>;

/// A stage that may join others. It writes only its outputs.
struct Candidate : Stage {
  StageOp op;
  llvm::SmallVector<mlir::Value, 2> indexed; ///< The tensors that it may read anywhere.
  std::optional<Order> rows;                 ///< The loops that count its rows, once it has joined.

  Order keptLoops() const { return ascending(0, parallelLoops()); }
};

/// Whether the two may run in any order.
bool areIndependent(const Candidate &x, const Candidate &y, MayAlias mayAlias);

/// The stage's loops that count the same rows as those of the group, if it depends on the group
/// within each row and in no other way.
std::optional<Order> rowsSharedWith(llvm::ArrayRef<Candidate> group, const Candidate &stage,
                                    MayAlias mayAlias);

/// How many points these loops have.
Polynomial countOf(const Candidate &stage, const Order &loops);

} // namespace quench::kernel
