// Writes weights straight into an ELF object, so that they never pass through LLVM.
#pragma once

#include "mlir/IR/BuiltinAttributes.h"

namespace quench {

/// Takes what rt::kWeightsAttribute holds, and defines rt::kWeights.
void writeWeightsObject(llvm::ArrayRef<mlir::Attribute> weights, llvm::raw_ostream &output);

} // namespace quench
