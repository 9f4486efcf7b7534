// LLVM's optimiser and back ends, set up for our targets.
#pragma once

#include "lib/Support/Cpu.h"
#include "llvm/Target/TargetMachine.h"

namespace quench {

std::unique_ptr<llvm::TargetMachine> machineFor(const Cpu &cpu, bool optimize);
std::unique_ptr<llvm::TargetMachine> gpuMachine(bool hasWarpGroups = false);

void adopt(llvm::Module &code, llvm::TargetMachine &machine);
/// Has the function use this processor's features, whatever the machine's are.
void specialize(llvm::Function &function, const Cpu &cpu);

/// A kernel gets only a few passes.
void markAsKernel(llvm::Function &function);

void optimizeForCpu(llvm::Module &code, llvm::TargetMachine &machine, bool optimize, bool sanitize);
void optimizeForGpu(llvm::Module &code, llvm::TargetMachine &machine);
void runBackEnd(llvm::Module &code, llvm::TargetMachine &machine, llvm::CodeGenFileType type,
                llvm::raw_pwrite_stream &output);

} // namespace quench
