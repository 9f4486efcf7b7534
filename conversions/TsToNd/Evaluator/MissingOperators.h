// Says what a user can do about an operator that has no definition.
#pragma once

#include "dialects/ts/Ts.h"

namespace quench::evaluation {

/// For a call in the model or in a file of `--ops`. Empty if no such file could define it.
std::string adviceOnDefining(ts::OperatorCallOp call);

} // namespace quench::evaluation
