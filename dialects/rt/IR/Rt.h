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
/// On a lowered module: the names of the kernels of lib/Runtime/Gpu/Kernels that it starts.
constexpr llvm::StringLiteral kDeviceKernelsAttribute = "rt.device_kernels";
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
