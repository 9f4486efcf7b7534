// `quench run` and `quench bench`, which call a compiled model.
#pragma once

#include "lib/Driver/CommandLine.h"

namespace quench {

/// Each returns the exit status.
int run(CommandLine &arguments);
int bench(CommandLine &arguments);

} // namespace quench
