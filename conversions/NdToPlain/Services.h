// The services that are no part of Services.cpp. Those that take a container's contents first also
// have the container itself among their operands.
#pragma once

#include "conversions/NdToPlain/Rewriter.h"

namespace quench::plain {

using Operands = llvm::ArrayRef<Ref>;

Ref refuseStrings(Rewriter &r);
mlir::Value areEqual(Rewriter &r, Ref a, Ref c);
Ref identical(Rewriter &r, Operands args);
Ref findItem(Rewriter &r, Ref list, Operands args);

Ref newDict(Rewriter &r, Operands args);
Ref dictContains(Rewriter &r, Ref entries, Operands args);
Ref dictGet(Rewriter &r, Ref entries, Operands args);
Ref dictSet(Rewriter &r, Ref entries, Operands args);
Ref dictPop(Rewriter &r, Ref entries, Operands args);
Ref dictKey(Rewriter &r, Ref entries, Operands args);

} // namespace quench::plain
