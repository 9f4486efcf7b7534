// States what each stage of the pipeline may leave, and reports the first operation that breaks it.
#include "conversions/CheckStage/Passes.h"
#include "dialects/kernel/IR/Kernel.h"
#include "dialects/rt/IR/Rt.h"
#include "dialects/rt/IR/Services.h"
#include "dialects/rt/IR/State.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Verifier.h"

namespace quench {
#define GEN_PASS_DEF_CHECKSTAGE
#include "conversions/CheckStage/Passes.h.inc"

using namespace mlir;

namespace {

/// What is wrong with an operation, in words that the stage's name can follow; or else nothing.
using Fault = std::optional<StringRef>;

bool isIn(Operation *op, std::initializer_list<StringRef> dialects) {
  return llvm::is_contained(dialects, op->getName().getDialectNamespace());
}

Fault unless(bool mayRemain) { return mayRemain ? Fault() : "must not remain"; }

Fault checkTs(Operation *op) { return unless(isa<func::FuncOp>(op) || isIn(op, {"ts"})); }

Fault checkEvaluated(Operation *op) {
  auto isTs = [](Type type) { return type.getDialect().getNamespace() == "ts"; };
  if (llvm::any_of(op->getOperandTypes(), isTs) || llvm::any_of(op->getResultTypes(), isTs))
    return "must not have a type of ts";
  return unless(
      isIn(op, {"nd", "plain", "scf", "arith", "math", "ub"}) ||
      isa<func::FuncOp, func::ReturnOp, rt::StringOp, rt::PlaceholderOp, rt::BoxOp, rt::UnboxOp,
          rt::IsOp, rt::CallOp, rt::RaiseOp, rt::GetStateOp, rt::SetStateOp>(op));
}

Fault checkNd(Operation *op) {
  if (op->getDiscardableAttr(nd::kCopiedViewAttribute))
    return "must not be an unchecked copied view";
  if (auto call = dyn_cast<rt::CallOp>(op); call && call.getService() == rt::kConstantData)
    return "must not call constant_data";
  return checkEvaluated(op);
}

Fault checkKernels(Operation *op) {
  if (op->getParentOfType<func::FuncOp>() &&
      op->getParentOfType<func::FuncOp>()->hasAttr(rt::kKernelAttribute))
    return unless(isIn(op, {"linalg", "memref", "scf", "arith", "math", "ub", "func"}) ||
                  isa<kernel::StageOp, kernel::RowBlockOp, kernel::ScratchBaseOp>(op));
  return unless(isIn(op, {"rt", "func", "scf", "arith", "math", "ub"}) ||
                isa<nd::ConstantOp, nd::CastOp, nd::SizeOp, nd::StrideOp>(op));
}

Fault checkCounted(Operation *op) {
  if (isa<rt::CallOp, rt::RaiseOp, rt::AllocateOp, rt::AliasOp>(op) &&
      !isa_and_present<rt::CheckOp>(op->getNextNode()))
    return "must be followed by rt.check";
  return unless(isIn(op, {"rt", "func", "cf", "arith", "math", "ub", "llvm"}) ||
                isa<nd::ConstantOp, nd::CastOp, nd::SizeOp, nd::StrideOp>(op));
}

bool isGpuModule(Operation *op) { return op->getName().getStringRef() == "gpu.module"; }

Fault checkLlvm(Operation *op) {
  if (!isIn(op, {"nvvm"}))
    return unless(isIn(op, {"llvm"}) || isGpuModule(op));
  while (op && !isGpuModule(op))
    op = op->getParentOp();
  return unless(op != nullptr);
}

struct Rules {
  StringLiteral name;
  Fault (*check)(Operation *);
};

/// In the order of IrStage.
constexpr Rules kRules[] = {{"ts", checkTs},           {"evaluated", checkEvaluated},
                            {"nd", checkNd},           {"kernels", checkKernels},
                            {"counted", checkCounted}, {"llvm", checkLlvm}};

struct CheckStage : impl::CheckStageBase<CheckStage> {
  using CheckStageBase::CheckStageBase;

  void runOnOperation() override {
    markAllAnalysesPreserved();
    ModuleOp module = getOperation();
    const Rules &rules = kRules[llvm::to_underlying(stage.getValue())];
    module.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (stage == IrStage::Counted && (op->hasAttr(rt::kKernelAttribute) || isGpuModule(op)))
        return WalkResult::skip();
      Fault fault = op == module ? checkModule() : rules.check(op);
      if (!fault)
        return WalkResult::advance();
      op->emitOpError() << *fault << " at the end of stage `" << rules.name << "`";
      signalPassFailure();
      return WalkResult::interrupt();
    });
    // The last stage is the largest by far, and LLVM verifies what it is translated to.
    if (stage != IrStage::Llvm && failed(verify(module)))
      signalPassFailure();
  }

  Fault checkModule() {
    if (stage >= IrStage::Nd && getOperation()->hasAttr(rt::kStateDescriptionAttribute))
      return "must not have an unfinished description of its state";
    return std::nullopt;
  }
};

} // namespace
} // namespace quench
