// Removes each check whose condition an earlier check has ruled out.
#include "dialects/rt/IR/Rt.h"
#include "dialects/rt/Transforms/Passes.h"

#include "llvm/ADT/ScopedHashTable.h"

namespace quench {
#define GEN_PASS_DEF_DROPREPEATEDCHECKS
#include "dialects/rt/Transforms/Passes.h.inc"

using namespace mlir;

namespace {

/// By their conditions.
using Checks = llvm::ScopedHashTable<Value, scf::IfOp>;

bool isCheck(scf::IfOp op) {
  return op && !op.elseBlock() && !op.thenBlock()->getOps<rt::RaiseOp>().empty();
}

void dropRepeated(Block &block, Checks &passed) {
  Checks::ScopeTy scope(passed);
  for (Operation &op : llvm::make_early_inc_range(block)) {
    auto branch = dyn_cast<scf::IfOp>(op);
    if (isCheck(branch) && passed.count(branch.getCondition())) {
      op.erase();
      continue;
    }
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        dropRepeated(inner, passed);
    if (isCheck(branch))
      passed.insert(branch.getCondition(), branch);
  }
}

struct DropRepeatedChecks : impl::DropRepeatedChecksBase<DropRepeatedChecks> {
  void runOnOperation() override {
    Checks passed;
    dropRepeated(*getOperation().getBody(), passed);
  }
};

} // namespace
} // namespace quench
