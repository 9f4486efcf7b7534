// One compilation, from the command line to the output file.
#pragma once

#include "lib/Driver/CommandLine.h"

namespace quench {

enum class Stage { Ts, Nd, Linalg, LLVM, Assembly, Library };

/// Takes the arguments of `quench compile` or `torch-to-mlir`, which may emit up to `last`, and
/// returns the exit status.
int compile(CommandLine &arguments, Stage byDefault, Stage last);

} // namespace quench
