// Names a model's attributes by their paths, and tells the runtime where this compilation keeps
// each. The paths depend on the model alone, so a saved state moves between its compilations.
#pragma once

#include "conversions/TsToNd/Decisions.h"
#include "conversions/TsToNd/Program.h"

namespace quench::evaluation {

/// Gives `output` the attributes of dialects/rt/State.h.
void describeAttributes(mlir::ModuleOp source, const Model &model, Decisions &decisions,
                        mlir::ModuleOp output);

} // namespace quench::evaluation
