// One compilation, from the command line to the output file.
#pragma once

#include "lib/Driver/CommandLine.h"
#include "lib/Driver/Pipelines.h"
#include "lib/Support/InputType.h"
#include "lib/Support/Target.h"

namespace quench {

enum class Stage { Ts, Nd, Linalg, LLVM, Assembly, Ptx, Library };

struct Compilation {
  /// Takes the next argument if it is an option of how to compile.
  bool takeOption(CommandLine &arguments);
  /// Rejects options that do not go together, and fills in `target`.
  void check(const CommandLine &arguments);
  /// Returns the exit status.
  int run() const;
  bool isOnnx() const { return targetName == "onnx"; }

  std::string model, weights, output, targetName, cpu;
  std::vector<MethodRequest> methods;
  std::vector<std::string> operators, attributes;
  Stage stage = Stage::Library;
  bool optimize = true, tf32 = false, int32 = false, fastPrecision = false, debug = false;
  bool oldState = false, timing = false, complexPairs = false, float64 = false;
  Rounding rounding;
  Target target;
  /// If it is set, it takes the diagnostics, and `run` ends where code would be generated.
  std::function<void(mlir::Diagnostic &)> onlyReport;
};

/// Takes the arguments of `quench compile` or `torch-to-mlir`, which may emit up to `last`, and
/// returns the exit status.
int compile(CommandLine &arguments, Stage byDefault, Stage last);

} // namespace quench
