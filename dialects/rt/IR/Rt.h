// The rt dialect, and the attributes that tell a host program's functions apart.
#pragma once

#include "dialects/nd/IR/Nd.h"

#include "dialects/rt/IR/RtDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/rt/IR/RtTypes.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/rt/IR/RtAttributes.h.inc"
#define GET_OP_CLASSES
#include "dialects/rt/IR/RtOps.h.inc"

namespace quench::rt {

/// On the module: the number of state slots.
constexpr llvm::StringLiteral kStateSlotsAttribute = "rt.state_slots";
/// On the module: a text that differs between programs whose states are not interchangeable.
constexpr llvm::StringLiteral kStateLayoutAttribute = "rt.state_layout";
/// On the module: a MethodAttr for each method.
constexpr llvm::StringLiteral kMethodsAttribute = "rt.methods";
/// On a function that rt.launch runs. Every other function takes and returns !rt.any.
constexpr llvm::StringLiteral kKernelAttribute = "rt.kernel";
/// On a module, from `ts` on, whose tensors live on a GPU.
constexpr llvm::StringLiteral kOnGpuAttribute = "rt.on_gpu";
/// On a lowered module: the names of the kernels of lib/Runtime/Gpu/Kernels that it starts.
constexpr llvm::StringLiteral kDeviceKernelsAttribute = "rt.device_kernels";
/// On a kernel for several CPUs: the function for each. On each of these: its number.
constexpr llvm::StringLiteral kVariantsAttribute = "rt.variants", kVariantAttribute = "rt.variant";
/// On the declaration that is left of a kernel for a GPU: a dictionary for each grid, with the
/// fields of a runtime::Grid; and a GpuKernel::Role for each argument.
constexpr llvm::StringLiteral kGridsAttribute = "rt.grids", kRolesAttribute = "rt.roles";
/// On a kernel's product of 16-bit floats, which it sees as integers: their type.
constexpr llvm::StringLiteral kFactorsAttribute = "rt.factors";
/// The width of the panels that a GPU reads a product's right operand in, which is a warp's.
constexpr int64_t kGpuPanelWidth = 32;
/// On a kernel's reduction whose input is closest in memory along the last loop that it keeps.
constexpr llvm::StringLiteral kKeepsInnermostAttribute = "rt.keeps_innermost";
/// On each stage of a GPU's kernel whose stages depend on each other: how many of its first loops
/// count the rows. No stage touches what an earlier one has touched in another row, unless both
/// read.
constexpr llvm::StringLiteral kSharedLoopsAttribute = "rt.shared_loops";
/// On a product that is the first of such stages: how many neighbouring columns make one row.
constexpr llvm::StringLiteral kSharedColumnsAttribute = "rt.shared_columns";
/// On the lowered module: the constants, which lie in this order under the symbol kWeights, each
/// at the next multiple of kWeightAlignment.
constexpr llvm::StringLiteral kWeightsAttribute = "rt.weights", kWeights = "quench_weights";
constexpr uint64_t kWeightAlignment = 64;
/// The function that fills the state slots.
constexpr llvm::StringLiteral kInitializer = "initialize";

/// Whether the value is what the caller passed for one of the function's arguments.
bool isArgument(mlir::Value value);

/// Those that the module's kMethodsAttribute lists.
llvm::SmallVector<MethodAttr> methodsOf(mlir::Operation *module);

/// How the IR spells a QuenchKind. It is empty for any other number.
llvm::StringRef kindName(uint32_t kind);

inline bool isCounted(mlir::Type type) {
  return mlir::isa<nd::TensorType, ObjectType, AnyType>(type);
}

} // namespace quench::rt
