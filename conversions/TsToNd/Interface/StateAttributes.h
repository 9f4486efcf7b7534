// Names a model's attributes by their paths, and tells the runtime where this compilation keeps
// each. The paths depend on the model alone, so a saved state moves between its compilations.
#pragma once

#include "conversions/TsToNd/Evaluator/Program.h"
#include "conversions/TsToNd/Values/Decisions.h"

namespace quench::evaluation {

/// Gives `output` the attributes of dialects/rt/IR/State.h.
void describeAttributes(mlir::ModuleOp source, const Model &model, Decisions &decisions,
                        mlir::ModuleOp output);

} // namespace quench::evaluation
