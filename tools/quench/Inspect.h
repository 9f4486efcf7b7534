// `quench inspect`: tells what a model or a compiled model holds.
#pragma once

#include "lib/Driver/CommandLine.h"

namespace quench {

/// Returns the exit status.
int inspect(CommandLine &arguments);

} // namespace quench
