// Writes the table of lib/Abi/AttributeTable.h.
#pragma once

#include "conversions/TsToNd/Evaluator/Program.h"
#include "llvm/Support/Error.h"

namespace quench::evaluation {

/// Fails if `--attribute` names what the model lacks.
llvm::Expected<mlir::ElementsAttr> tableOfAttributes(mlir::ModuleOp source, const Model &model);

} // namespace quench::evaluation
