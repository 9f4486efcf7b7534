// Marks the matmuls whose weights may be stored in fewer bits. It runs before constants are folded,
// which hides where they came from.
#include "dialects/kernel/IR/Kernel.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/kernel/Transforms/Passes.h"
#include "dialects/nd/Analysis/AliasGroups.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace quench::kernel {

#define GEN_PASS_DEF_CHOOSEENCODINGS
#include "dialects/kernel/Transforms/Passes.h.inc"

namespace {

/// The narrowest type that is known to hold every element of a tensor of f32.
Type exactType(Value tensor, const AliasGroups &groups) {
  Operation *op = nd::rootOf(tensor).getDefiningOp();
  if (groups.isWritten(tensor))
    return getElementTypeOrSelf(tensor);
  if (auto pad = dyn_cast_if_present<nd::PadOp>(op); pad && matchPattern(pad.getValue(), m_Zero()))
    return exactType(pad.getInput(), groups);
  if (isa_and_present<nd::GatherOp, nd::ReshapeOp>(op))
    return exactType(op->getOperand(0), groups);
  auto map = dyn_cast_if_present<nd::MapOp>(op);
  bool isCast = map && map.getFunction() == nd::Function::Cast;
  return getElementTypeOrSelf(isCast ? map.getInputs()[0] : tensor);
}

struct ChooseEncodings : impl::ChooseEncodingsBase<ChooseEncodings> {
  using ChooseEncodingsBase::ChooseEncodingsBase;

  std::optional<Encoding> encodingOf(nd::ContractOp op, const AliasGroups &groups, bool rounds) {
    if (quantizedBits)
      return quantizedBits == 4 ? Encoding::Int4 : Encoding::Int8;
    Type right = exactType(op.getRight(), groups);
    if (rounds || (right.isBF16() && exactType(op.getLeft(), groups).isBF16()))
      return Encoding::Bf16Factors;
    if (right.isBF16() || right.isF16())
      return right.isF16() ? Encoding::F16 : Encoding::Bf16;
    return std::nullopt;
  }

  void runOnOperation() override {
    bool rounds = roundsToBf16 &&
                  llvm::any_of(targetOf(getOperation()).cpus, std::mem_fn(&Cpu::multipliesBf16));
    AliasGroups groups(getOperation());
    DenseSet<Value> fromWeights;
    getOperation().walk([&](Operation *op) {
      auto isFromWeights = [&](Value value) { return fromWeights.contains(value); };
      if (isa<nd::ConstantOp>(op) || llvm::any_of(op->getOperands(), isFromWeights))
        fromWeights.insert_range(op->getResults());
      auto matmul = dyn_cast<nd::ContractOp>(op);
      if (matmul && isFromWeights(matmul.getRight()) &&
          getElementTypeOrSelf(matmul.getRight()).isF32())
        if (std::optional<Encoding> encoding = encodingOf(matmul, groups, rounds))
          op->setAttr(kEncodingAttribute, EncodingAttr::get(&getContext(), *encoding));
    });
  }
};

} // namespace
} // namespace quench::kernel
