// Which dimensions a reshape merges and splits.
#pragma once

#include "dialects/nd/IR/Nd.h"
#include "lib/Support/Polynomial.h"

namespace quench::nd {

/// The sizes of a tensor whose type is static, or whose operation lists them.
std::optional<Polynomials> sizesOf(mlir::Value tensor, Symbols &symbols);

/// Neighbouring dimensions on each side of a reshape that hold the same elements. Those of size 1
/// are left out.
struct Run {
  llvm::SmallVector<unsigned> from, to;
};
llvm::SmallVector<Run> runsOf(llvm::ArrayRef<Polynomial> from, llvm::ArrayRef<Polynomial> to);

/// Whether the view only reorders dimensions, and adds or drops ones of size 1.
bool isOneToOne(ViewOp view);

} // namespace quench::nd
