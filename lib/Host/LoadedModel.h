// Opens a compiled model. It needs nothing but the C++ library, so Python's module uses it too.
#pragma once

#include "quench/quench.h"

#include <memory>
#include <string>

namespace quench {

/// The library stays mapped while the pointer lives. Gives null, and a message in `problem`, if the
/// file is not a whole compiled model or, if it is `toRun`, needs a newer processor.
std::shared_ptr<const QuenchApi> loadModel(const std::string &path, std::string &problem,
                                           bool toRun = true);

} // namespace quench
