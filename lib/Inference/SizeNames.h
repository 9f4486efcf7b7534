// Writes what an evaluation has learned of the arguments' sizes into their types.
#pragma once

#include "lib/Inference/Draft.h"
#include "lib/Inference/Outcome.h"

namespace quench::inference {

/// Fixes the sizes that must be one number, and gives one name to those that must be equal. Returns
/// the other relations, as in "b.size(1) = 42 - a.size(1)".
std::vector<std::string> nameSizes(Draft &draft, const Outcome &outcome);

} // namespace quench::inference
