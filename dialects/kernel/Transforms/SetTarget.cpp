// Puts a target on a module that is run through the passes by hand.
#include "dialects/kernel/IR/Target.h"
#include "dialects/kernel/Transforms/Passes.h"

namespace quench::kernel {

#define GEN_PASS_DEF_SETTARGET
#include "dialects/kernel/Transforms/Passes.h.inc"

namespace {

struct SetTarget : impl::SetTargetBase<SetTarget> {
  using SetTargetBase::SetTargetBase;

  void runOnOperation() override {
    llvm::Expected<Target> named = Target::named(target, cpu);
    if (named)
      return setTarget(getOperation(), *named);
    getOperation().emitError(llvm::toString(named.takeError()));
    signalPassFailure();
  }
};

} // namespace
} // namespace quench::kernel
