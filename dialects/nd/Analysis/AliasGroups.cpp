#include "dialects/nd/Analysis/AliasGroups.h"

#include "dialects/rt/IR/Rt.h"
#include "dialects/rt/IR/Services.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "quench/quench.h"

using namespace mlir;

namespace quench {

static bool mayHoldTensor(Value value) {
  if (auto box = value.getDefiningOp<rt::BoxOp>())
    return box.getKind() >= QUENCH_TENSOR && box.getKind() != QUENCH_STRING;
  return rt::isCounted(value.getType()) &&
         !isa_and_present<rt::StringOp, rt::PlaceholderOp>(value.getDefiningOp());
}

AliasGroups::AliasGroups(ModuleOp module) {
  module.walk([&](Operation *op) { visit(op); });
  module.walk([&](Operation *op) {
    if (Value target = nd::writtenBy(op))
      written.insert(of(target));
    if (isa<func::ReturnOp>(op))
      for (Value result : op->getOperands())
        returned.insert(of(result));
  });
}

AliasGroups::Group AliasGroups::leader(const void *member) const {
  auto found = classes.findLeader(member);
  return found == classes.member_end() ? member : *found;
}

void AliasGroups::unite(const void *member, ValueRange values) {
  for (Value value : values)
    if (mayHoldTensor(value))
      classes.unionSets(member, value.getAsOpaquePointer());
}

void AliasGroups::unitePairs(ValueRange a, ValueRange b) {
  for (auto [first, second] : llvm::zip_equal(a, b))
    unite(first.getAsOpaquePointer(), second);
}

void AliasGroups::visit(Operation *op) {
  if (auto call = dyn_cast<rt::CallOp>(op); call && call.getService() == rt::kCheckRange)
    return;
  if (auto constant = dyn_cast<nd::ConstantOp>(op)) {
    unite(constant.getElements().getAsOpaquePointer(), op->getResults());
  } else if (auto function = dyn_cast<func::FuncOp>(op)) {
    unite(&kOutside, function.getArguments());
  } else if (auto branch = dyn_cast<scf::IfOp>(op); branch && op->getNumResults()) {
    unitePairs(op->getResults(), branch.thenYield().getOperands());
    unitePairs(op->getResults(), branch.elseYield().getOperands());
  } else if (auto counted = dyn_cast<scf::ForOp>(op)) {
    for (ValueRange others : {ValueRange(counted.getInitArgs()), counted.getYieldedValues(),
                              ValueRange(counted.getRegionIterArgs())})
      unitePairs(op->getResults(), others);
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    unitePairs(loop.getBeforeArguments(), loop.getInits());
    unitePairs(loop.getBeforeArguments(), loop.getYieldOp().getOperands());
    unitePairs(op->getResults(), loop.getConditionOp().getArgs());
    unitePairs(op->getResults(), loop.getAfterArguments());
  } else if (!nd::isNewTensor(op) && !nd::writtenBy(op) && !op->hasTrait<OpTrait::IsTerminator>()) {
    const void *member =
        isa<rt::GetStateOp, rt::SetStateOp>(op) ? static_cast<const void *>(&kOutside) : op;
    unite(member, op->getOperands());
    unite(member, op->getResults());
  }
}

} // namespace quench
