// `quench verify`: compiles a model, runs it beside its reference, and compares.
#pragma once

#include "lib/Driver/CommandLine.h"

namespace quench {

/// Returns the exit status.
int verify(CommandLine &arguments);

} // namespace quench
