#include "conversions/KernelCode/Roles.h"

#include "lib/Abi/Grids.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace quench::kernel {

std::string rolesOf(func::FuncOp kernel) {
  using Role = runtime::GpuKernel::Role;
  std::string roles;
  for (Type type : kernel.getArgumentTypes())
    roles += isa<MemRefType>(type) ? Role::Read : Role::Number;
  auto write = [&](Value memref) {
    if (auto view = memref.getDefiningOp<memref::ReinterpretCastOp>())
      roles[cast<BlockArgument>(view.getSource()).getArgNumber()] = Role::Written;
  };
  kernel.walk([&](Operation *op) {
    if (auto generic = dyn_cast<linalg::GenericOp>(op))
      llvm::for_each(generic.getOutputs(), write);
    else if (isa<memref::StoreOp, memref::GenericAtomicRMWOp>(op))
      llvm::for_each(op->getOperands(), write);
  });
  return roles;
}

} // namespace quench::kernel
