// Describes what the generated code assumes about the state. Saved state may be loaded only into a
// model with the same description.
#pragma once

#include "conversions/TsToNd/Decisions.h"
#include "conversions/TsToNd/Program.h"

namespace quench::evaluation {

std::string describeState(Decisions &decisions, const Model &model);

/// The same in the form that the runtime checks a saved state against.
std::string encodeStateForms(Decisions &decisions, const Model &model);

} // namespace quench::evaluation
