// The kernel dialect, and the attributes that it puts on other dialects' operations.
#pragma once

#include "dialects/nd/IR/Nd.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

#include "dialects/kernel/IR/KernelDialect.h.inc"
#include "dialects/kernel/IR/KernelEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/kernel/IR/KernelAttributes.h.inc"
#define GET_OP_CLASSES
#include "dialects/kernel/IR/KernelOps.h.inc"

namespace quench::kernel {

/// On a new tensor of nd: a FusionAttr, and a LayoutAttr.
constexpr llvm::StringLiteral kFusionAttribute = "kernel.fusion";
constexpr llvm::StringLiteral kLayoutAttribute = "kernel.layout";
/// On an nd.contract of f32: an EncodingAttr.
constexpr llvm::StringLiteral kEncodingAttribute = "kernel.encoding";
/// On an nd.reduce over a small window or a few terms, which is computed like elementwise work.
constexpr llvm::StringLiteral kUnrolledAttribute = "kernel.unrolled";
/// On an nd.concat that stacks elementwise results, which one stage computes together.
constexpr llvm::StringLiteral kJointAttribute = "kernel.joint";
/// On an outlined kernel: the numbers of the arguments that it writes.
constexpr llvm::StringLiteral kWrittenAttribute = "kernel.written";
/// On an outlined kernel whose stages share rows: the runtime may also launch each stage alone.
constexpr llvm::StringLiteral kSeparableAttribute = "kernel.separable";
/// On a kernel for several CPUs: the symbol of the function for each.
constexpr llvm::StringLiteral kVariantsAttribute = "kernel.variants";
/// On the declaration that is left of a kernel for a GPU: a GridAttr for each grid.
constexpr llvm::StringLiteral kGridsAttribute = "kernel.grids";
/// On a GPU function whose indices have 32 bits.
constexpr llvm::StringLiteral kNarrowAttribute = "kernel.narrow";

/// The width of the panels that a GPU reads a matmul's right operand in, which is a warp's.
constexpr int64_t kGpuPanelWidth = 32;
/// Where a CPU's vectors go across the rows, a thread takes at least this many neighbouring ones.
constexpr int64_t kMinRowsAcross = 256;
/// A matmul of bytes takes this many neighbours along K in one step.
constexpr int64_t kBytesPerStep = 4;
/// This many neighbours along K share the scale of their quantised weights.
constexpr int64_t kGroupTerms = 32;

inline bool hasScales(Encoding encoding) { return encoding >= Encoding::Int8; }
inline int64_t zeroPointOf(Encoding encoding) { return encoding == Encoding::Int4 ? 8 : 128; }
/// How many weights each column has for one step along K, and in how many integers they lie.
inline int64_t termsPerStep(Encoding encoding) {
  return encoding == Encoding::Int4   ? 8
         : encoding == Encoding::Int8 ? 4
         : encoding == Encoding::F16  ? 1
                                      : 2;
}
inline int64_t integersPerStep(Encoding encoding) {
  return encoding == Encoding::Int4 ? 4 : termsPerStep(encoding);
}

std::optional<Fusion> fusionOf(mlir::Operation *op);
/// Whether a kernel that needs this operation's elements computes them itself. It may be null.
bool isComputedAtUse(mlir::Operation *op);
/// Whether the operation is the root of a kernel, and its result gets memory.
bool isStored(mlir::Operation *op);
/// The order of a new tensor's dimensions, which is empty if it is row-major.
llvm::ArrayRef<unsigned> layoutOf(mlir::Operation *op);
/// Whether the user reads the operand point by point, and so can compute it instead.
bool isFusable(mlir::OpOperand &use);

/// The type in which a memref holds this element type of nd.
mlir::Type storedType(mlir::Type element);

/// The indexing maps of a matmul's factors, scales and sums, for so many loops. The last of `k` is
/// within a step if there are packed bytes.
llvm::SmallVector<mlir::AffineMap> matmulMaps(mlir::MLIRContext *context, size_t batch, size_t m,
                                              size_t k, int64_t panelWidth, bool isOfBytes,
                                              std::optional<Encoding> stored);

} // namespace quench::kernel
