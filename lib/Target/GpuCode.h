// Turns a model's grids into the image that the runtime hands to the GPU's driver.
#pragma once

#include "lib/Support/Target.h"
#include "mlir/IR/Operation.h"
#include "llvm/IR/Module.h"

#include <map>

namespace quench {

/// Takes a gpu.module of the LLVM and NVVM dialects. Leaves it unoptimised.
llvm::Expected<std::unique_ptr<llvm::Module>> translateGrids(mlir::Operation *grids,
                                                             llvm::LLVMContext &context);

/// Whether the kernel is for sm_90a.
bool needsWarpGroups(const llvm::Function &kernel);

/// These two optimise the module, alike for a real and for an emulated GPU, and use it up. The
/// first gives the kernels for sm_80, as one text.
std::string ptxOf(llvm::Module &grids);
/// An object for the host, which defines the runtime's GpuImages.
llvm::SmallString<0> imageOf(llvm::Module &grids, const Target &target);

/// Rewrites optimised grids for the CPU and lib/Runtime/Emulator. Gives each one's EmulatedKernel.
std::map<std::string, llvm::Constant *> emulate(llvm::Module &grids);

} // namespace quench
