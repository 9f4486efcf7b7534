// What the command line of `quench verify` asks for.
#pragma once

#include "lib/Driver/Compile.h"
#include "tools/quench/Reference/Comparison.h"

namespace quench {

struct Request {
  /// Exits on bad usage.
  explicit Request(CommandLine &arguments);

  /// Gives each argument that has no type one that fits it in all calls.
  llvm::Error inferTypes();
  bool hasLiterals() const;

  struct Step {
    std::string method;
    std::vector<std::string> literals;
  };
  std::vector<Step> steps; ///< In order. A method may recur.
  Compilation job;         ///< It has each method once.
  Tolerance tolerance;
  std::string onnxFile; ///< To check, in place of one that the job would write.
};

} // namespace quench
