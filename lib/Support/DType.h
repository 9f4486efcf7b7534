// Converts between dtypes and MLIR's element types.
#pragma once

#include "lib/Abi/Layout.h"
#include "mlir/IR/BuiltinTypes.h"

namespace quench {

using DType = QuenchDType;

/// Bool is i1 and u8 is ui8; the other integers are signed, and written signless.
mlir::Type elementType(mlir::MLIRContext *context, DType dtype);
DType dtypeOf(mlir::Type element);
std::optional<DType> parseDType(llvm::StringRef name);

} // namespace quench
