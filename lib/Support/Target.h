// Where a compiled model is to run.
#pragma once

#include "lib/Support/Cpu.h"

namespace quench {

struct Target {
  enum Kind { Native, Cuda, CudaEmulated, Wasm };

  Kind kind;
  std::string cpuNames;
  std::vector<Cpu> cpus; ///< As Cpu::allNamed gives them. For a GPU, that of the host program.
  bool tf32 = false, int32 = false;

  /// Takes what `--target` and `--cpu` do. With no CPU, picks the target's usual one.
  static llvm::Expected<Target> named(llvm::StringRef kind, llvm::StringRef cpus);

  bool isGpu() const { return kind == Cuda || kind == CudaEmulated; }
  Cpu::Architecture architecture() const { return cpus[0].architecture; }
  /// What all the CPUs can run, which the host program must keep to.
  Cpu common() const;
};

} // namespace quench
