// `quench run`: calls a compiled model once.
#pragma once

#include "lib/Driver/CommandLine.h"

namespace quench {

/// Returns the exit status.
int run(CommandLine &arguments);

} // namespace quench
