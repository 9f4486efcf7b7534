// `quench run` and `quench bench`, which call a compiled model.
#pragma once

#include "lib/Driver/CommandLine.h"
#include "quench/quench.h"

namespace quench {

/// By default, what calling the module runs.
llvm::Expected<int64_t> findMethod(const QuenchApi &api, const std::optional<std::string> &wanted);

/// Each returns the exit status.
int run(CommandLine &arguments);
int bench(CommandLine &arguments);

} // namespace quench
