// The autograd dialect, and its attributes on other operations. Autograd.td describes both.
#pragma once

#include "dialects/rt/IR/Rt.h"

namespace quench::autograd {

constexpr llvm::StringLiteral kTakesGradients = "autograd.takes_gradients";
constexpr llvm::StringLiteral kArgument = "autograd.argument", kParameter = "autograd.parameter";
constexpr llvm::StringLiteral kDetached = "autograd.detached", kDetach = "autograd.detach";
constexpr llvm::StringLiteral kOperator = "autograd.operator", kSameSizes = "autograd.same_sizes";
constexpr llvm::StringLiteral kSealed = "autograd.sealed", kHandle = "autograd.handle";

/// Whether the operation is a function that takes gradients, or lies in one.
bool takesGradients(mlir::Operation *op);

} // namespace quench::autograd

#include "dialects/autograd/IR/AutogradDialect.h.inc"
#include "dialects/autograd/IR/AutogradInterfaces.h.inc"
#define GET_OP_CLASSES
#include "dialects/autograd/IR/AutogradOps.h.inc"

namespace quench::autograd {

/// Whether no gradient passes through the operation. For a request, the grad mode has no say.
bool isDetached(mlir::Operation *op);

/// The name in kOperator, without its overload.
llvm::StringRef operatorOf(mlir::Operation *op);
/// The one operator whose result may be its operand itself.
constexpr llvm::StringLiteral kContiguous = "aten::contiguous";

/// The operations of these classes within `root`, in their order.
template <typename First, typename... Others>
auto opsIn(mlir::Operation *root) {
  using Item = std::conditional_t<sizeof...(Others) == 0, First, mlir::Operation *>;
  llvm::SmallVector<Item> found;
  root->walk([&](Item op) {
    if (llvm::isa<First, Others...>(static_cast<mlir::Operation *>(op)))
      found.push_back(op);
  });
  return found;
}

} // namespace quench::autograd
