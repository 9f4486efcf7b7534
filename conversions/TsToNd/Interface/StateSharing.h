// Keeps a container that the state holds in two places one container.
//
// Each place would get its own copy of a virtual one. Nothing in this compilation can tell, but
// another that loads its state may change the container.
#pragma once

#include "conversions/TsToNd/Values/Decisions.h"

namespace quench::evaluation {

/// Follows an evaluation that has settled, and may make it stale.
void keepStateShared(Decisions &decisions);

} // namespace quench::evaluation
