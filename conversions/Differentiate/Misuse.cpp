#include "conversions/Differentiate/Misuse.h"

#include "conversions/Differentiate/Tapes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Dominance.h"

using namespace mlir;

namespace quench::autograd {

SmallVector<Operation *> inPlaceWrites(func::FuncOp function) {
  SmallVector<Operation *> writes;
  function.walk([&](Operation *op) {
    if (nd::writtenBy(op) && operatorOf(op).ends_with("_"))
      writes.push_back(op);
  });
  return writes;
}

/// The tensor whose count of writes this one shares in LibTorch.
static Value versionedWith(Value tensor) {
  for (Operation *op = tensor.getDefiningOp();
       op && isSurelyView(op) && operatorOf(op) != "prim::data" &&
       !op->getOperand(0).getDefiningOp<nd::ConstantOp>();
       op = tensor.getDefiningOp())
    tensor = op->getOperand(0);
  return tensor;
}

/// LibTorch removes a write, or a request, whose outcome nothing reads.
static bool isReadAfter(Value tensor, Operation *write) {
  return llvm::any_of(tensor.getUsers(), [&](Operation *user) {
    if (isSurelyView(user))
      return isReadAfter(user->getResult(0), write);
    return !isa<SaveOp, nd::SizeOp>(user) && nd::writtenBy(user) != tensor &&
           (isa<rt::BoxOp>(user) || mayRunBefore(write, user, tensor));
  });
}

static bool isIdle(RequestOp request) {
  auto grad = dyn_cast<GradOp>(*request);
  return grad && grad.getGradients().use_empty();
}

void trackSavedTensors(func::FuncOp function, const Sharing::Origins &parameters) {
  SmallVector<RequestOp> requests = opsIn<RequestOp>(function);
  DenseMap<Value, SmallVector<Operation *>> writes;
  for (Operation *write : inPlaceWrites(function))
    if (Value whole = versionedWith(nd::writtenBy(write));
        !nd::isNewTensor(whole.getDefiningOp()) || isReadAfter(whole, write))
      writes[whole].push_back(write);
  for (RequestOp request : requests)
    if (isIdle(request))
      request.setRetainGraph(true);
  Sharing sharing(function);
  DominanceInfo dominance;
  Requirements requirements(function, sharing, parameters);
  Activity requiring(sharing, parameters, nullptr, function.front().getTerminator());
  auto outlivesItsIteration = [&](Operation *op) {
    for (; op; op = op->getParentOp())
      if (std::optional<Loop> loop = Loop::of(op))
        for (OpOperand &next : loop->next)
          if (requiring.isComputed(itself(next.get())))
            return true;
    return false;
  };

  for (SaveOp save : opsIn<SaveOp>(function)) {
    Value result = save.getOutput();
    Value renewed = outlivesItsIteration(save) ? Value() : result;
    auto precedesRequest = [&](Operation *op) {
      return llvm::any_of(requests,
                          [&](RequestOp request) { return mayRunBefore(op, request, renewed); });
    };
    bool mayBeFreed = llvm::any_of(requests, [&](RequestOp request) {
      return request.freesGraph() && mayRunBefore(save, request, renewed) &&
             precedesRequest(request);
    });
    SmallVector<Operation *> later;
    if (Value saved = save.getSaved())
      for (Operation *write : writes.lookup(versionedWith(saved)))
        if (dominance.dominates(save, write) &&
            llvm::any_of(requests, [&](RequestOp request) { return mayRunBefore(write, request); }))
          later.push_back(write);
    if ((!mayBeFreed && later.empty()) || !requirements.isSure(save.getInput(), save)) {
      save->erase();
      continue;
    }

    ImplicitLocOpBuilder b(save->getLoc(), save);
    auto number = [&](auto value) {
      return boxed(b, b.create<arith::ConstantIntOp>(static_cast<int64_t>(value), 64));
    };
    Value state = service(b, "new_list", number(Saved::Intact));
    save.getSavedMutable().clear();
    save.getStateMutable().assign(state);
    for (Operation *write : later) {
      b.setInsertionPoint(write);
      perform(b, "set_item", {state, number(0), number(Saved::Overwritten)});
    }
  }
}

} // namespace quench::autograd
