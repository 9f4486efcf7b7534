// Tells whether stages depend on each other, and whether they do so only within each row.
#pragma once

#include "conversions/NdToLinalg/StageFusion.h"

namespace quench::lowering {

/// Whether the two may run in any order.
bool areIndependent(const Stage &x, const Stage &y, MayAlias mayAlias);

/// The stage's loops that count the same rows as those of the group, if it depends on the group
/// within each row and in no other way.
std::optional<Order> rowsSharedWith(llvm::ArrayRef<Stage> group, const Stage &stage,
                                    MayAlias mayAlias);

/// How many points these loops have.
Polynomial countOf(const Stage &stage, const Order &loops);

} // namespace quench::lowering
