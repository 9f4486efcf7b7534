// Lists a model's attributes and extra files in JSON, alike for an archive and a compiled model.
//
// The attributes of outer modules come first. Left out are PyTorch's own flags, and those that are
// or hold a tensor. A dictionary is a list of pairs.
#pragma once

#include "conversions/TsToNd/Evaluator/Program.h"
#include "lib/Host/Invocation.h"
#include "llvm/Support/JSON.h"

namespace quench {

llvm::json::Array attributesOf(const evaluation::Model &model);
llvm::json::Array attributesOf(Invocation &compiled);

llvm::json::Array extraFilesOf(mlir::ModuleOp module);
llvm::json::Array extraFilesOf(Invocation &compiled);

} // namespace quench
