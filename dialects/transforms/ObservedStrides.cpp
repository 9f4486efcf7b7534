#include "dialects/transforms/ObservedStrides.h"

#include "dialects/rt/Rt.h"

using namespace mlir;

namespace quench {

// Whether a reshape is a view or a copy matters only if something is written. An argument has its
// caller's strides in any case.
ObservedStrides::ObservedStrides(ModuleOp module, const AliasGroups &groups) : groups(groups) {
  module.walk([&](Operation *op) {
    auto call = dyn_cast<rt::CallOp>(op);
    if ((call && (call.getService() == "check_overlap" || rt::seesStorage(call.getService()))) ||
        (isa<nd::StrideOp>(op) && !rt::isArgument(op->getOperand(0))) ||
        (isa<nd::ReshapeOp, nd::ContiguousOp, nd::ReinterpretOp>(op) &&
         groups.isWritten(op->getOperand(0))))
      observed.insert(groups.of(op->getOperand(0)));
  });
}

} // namespace quench
