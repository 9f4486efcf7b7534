// Turns a model's grids into the image that the runtime hands to the GPU's driver.
#pragma once

#include "lib/Support/Target.h"
#include "mlir/IR/Operation.h"
#include "llvm/IR/Module.h"

namespace quench {

/// Takes a gpu.module of the LLVM and NVVM dialects. Leaves it unoptimised.
llvm::Expected<std::unique_ptr<llvm::Module>> translateGrids(mlir::Operation *grids,
                                                             llvm::LLVMContext &context);

/// These two optimise the module, alike for a real and for an emulated GPU, and use it up.
std::string ptxOf(llvm::Module &grids);
/// An object for the host, which defines kImage.
llvm::SmallString<0> imageOf(llvm::Module &grids, const Target &target);
constexpr llvm::StringLiteral kImage = "quench_gpu_image";

/// Rewrites optimised grids for the CPU and lib/Runtime/Emulator, and defines kImage.
void emulate(llvm::Module &grids);

} // namespace quench
