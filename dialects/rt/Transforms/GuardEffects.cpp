// Calls a GPU's runtime before each effect that the caller could see: a write to an argument or to
// the state, a print, or a random draw.
//
// The host program runs ahead of the checks on the GPU, so it must wait for them there. And a graph
// that the caller captures would not repeat the effects on the host, so the runtime refuses those.
#include "dialects/nd/Analysis/AliasGroups.h"
#include "dialects/rt/IR/Rt.h"
#include "dialects/rt/IR/Services.h"
#include "dialects/rt/Transforms/Passes.h"
#include "quench/quench.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace quench {
#define GEN_PASS_DEF_GUARDEFFECTS
#include "dialects/rt/Transforms/Passes.h.inc"

using namespace mlir;

namespace {

void guard(Operation *op, const AliasGroups &groups, bool hasChecks) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  auto call = [&](StringRef service, ValueRange arguments = {}) {
    b.create<rt::CallOp>(Type(), service, arguments, /*pure=*/false);
  };
  auto callee = dyn_cast<rt::CallOp>(op);
  StringRef service = callee ? callee.getService() : "";
  Value target = nd::writtenBy(op);
  if (auto assignment = dyn_cast<rt::SetStateOp>(op)) {
    // One without a value is the flag that goes with the assignment after it.
    if (auto box = assignment.getValue().getDefiningOp<rt::BoxOp>();
        box && box.getKind() == QUENCH_BOOL && !box.getValue())
      return hasChecks ? call("await_checks") : void();
    Value before = b.create<rt::GetStateOp>(assignment.getSlot());
    call("before_change", {before, assignment.getValue()});
  } else if (rt::changesFirstArgument(service) && groups.isOutside(op->getOperand(0))) {
    call("before_change");
  } else if (service == "random_key" || rt::advancesStream(service)) {
    call("before_draw");
    if (hasChecks && rt::advancesStream(service))
      call("await_checks");
  } else if (hasChecks && (rt::writesText(service) || (target && groups.isOutside(target)))) {
    call("await_checks");
  }
}

struct GuardEffects : impl::GuardEffectsBase<GuardEffects> {
  void runOnOperation() override {
    AliasGroups groups(getOperation());
    for (func::FuncOp function : getOperation().getOps<func::FuncOp>()) {
      if (function.getName() == rt::kInitializer)
        continue;
      bool hasChecks = false;
      function.walk([&](rt::CallOp call) { hasChecks |= call.getService() == rt::kCheckRange; });
      function.walk([&](Operation *op) { guard(op, groups, hasChecks); });
    }
  }
};

} // namespace
} // namespace quench
