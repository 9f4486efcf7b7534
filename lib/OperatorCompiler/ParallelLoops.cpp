#include "lib/OperatorCompiler/ParallelLoops.h"

#include "dialects/kernel/IR/Target.h"
#include "dialects/ts/Ts.h"

using namespace mlir;

namespace quench {

static ts::OperatorCallOp userNamed(Value value, StringRef callee) {
  for (Operation *user : value.getUsers())
    if (auto call = dyn_cast<ts::OperatorCallOp>(user); call && call.getCallee() == callee)
      return call;
  return nullptr;
}

static LogicalResult mark(ts::OperatorCallOp call) {
  Value list = call->getResult(0);
  ts::OperatorCallOp length = userNamed(list, "aten::len.t");
  ts::OperatorCallOp item = userNamed(list, "aten::__getitem__.t");
  auto loop = length && length->hasOneUse() ? dyn_cast<ts::LoopOp>(*length->user_begin()) : nullptr;
  if (!loop || loop->getNumResults() || list.getNumUses() != (item ? 2 : 1))
    return call.emitError("nd.parallel needs a `for` loop that sets no variable for later");
  if (item) {
    item->getResult(0).replaceAllUsesWith(item->getOperand(1));
    item.erase();
  }
  length.setCallee("nd::opaque");
  length->setOperands(call->getOperands());
  call.erase();
  loop->setAttr(kernel::kParallelAttribute, UnitAttr::get(loop.getContext()));
  return success();
}

LogicalResult markParallelLoops(ModuleOp library) {
  SmallVector<ts::OperatorCallOp> calls;
  library.walk([&](ts::OperatorCallOp call) {
    if (call.getCallee() == "nd::parallel")
      calls.push_back(call);
  });
  return success(llvm::all_of(calls, [](auto call) { return succeeded(mark(call)); }));
}

} // namespace quench
