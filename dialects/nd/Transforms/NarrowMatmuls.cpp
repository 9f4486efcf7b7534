// Gives a matmul the 16-bit factors that the operator library had widened for it:
//
//   %a = nd.map cast(%x : f16) : f32
//   %b = nd.view %a                 =>    %b = nd.view %x
//   nd.contract %b, ...                   nd.contract %b, ... : f32
#include "dialects/nd/Analysis/AliasGroups.h"
#include "dialects/nd/IR/Nd.h"
#include "dialects/nd/Transforms/Passes.h"

#include "mlir/IR/TypeUtilities.h"

namespace quench {
#define GEN_PASS_DEF_NARROWMATMULS
#include "dialects/nd/Transforms/Passes.h.inc"

using namespace mlir;

namespace {

/// The cast that a factor is a view of, if nothing can have changed either since.
nd::MapOp wideningOf(Value factor, const AliasGroups &groups) {
  auto map = nd::rootOf(factor).getDefiningOp<nd::MapOp>();
  bool widens = map && map.getFunction() == nd::Function::Cast && !groups.isWritten(map) &&
                isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(map.getInputs()[0]));
  return widens ? map : nullptr;
}

Value narrowed(Value factor, nd::MapOp widening, const AliasGroups &groups) {
  Value source = widening.getInputs()[0];
  Operation *op = factor.getDefiningOp();
  if (op == widening && !groups.isWritten(source) &&
      source.getType() == nd::typeOf(factor).clone(getElementTypeOrSelf(source)))
    return source;
  Operation *copy = OpBuilder(op).clone(*op);
  if (op != widening)
    copy->setOperand(0, narrowed(op->getOperand(0), widening, groups));
  copy->getResult(0).setType(nd::typeOf(factor).clone(getElementTypeOrSelf(source)));
  return copy->getResult(0);
}

struct NarrowMatmuls : impl::NarrowMatmulsBase<NarrowMatmuls> {
  void runOnOperation() override {
    AliasGroups groups(getOperation());
    getOperation().walk([&](nd::ContractOp op) {
      nd::MapOp left = wideningOf(op.getLeft(), groups), right = wideningOf(op.getRight(), groups);
      if (left && right && op.getType().getElementType().isF32() &&
          getElementTypeOrSelf(left.getInputs()[0]) == getElementTypeOrSelf(right.getInputs()[0])) {
        op.getLeftMutable().set(narrowed(op.getLeft(), left, groups));
        op.getRightMutable().set(narrowed(op.getRight(), right, groups));
      }
    });
  }
};

} // namespace
} // namespace quench
