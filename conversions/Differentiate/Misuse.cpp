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

/// LibTorch removes a write, or a pass, whose outcome nothing reads.
static bool isReadAfter(Value tensor, Operation *write) {
  return llvm::any_of(tensor.getUsers(), [&](Operation *user) {
    if (isSurelyView(user))
      return isReadAfter(user->getResult(0), write);
    return !isMarker(user, kSaves) && !isa<nd::SizeOp>(user) && nd::writtenBy(user) != tensor &&
           (isa<rt::BoxOp>(user) || mayRunBefore(write, user, tensor));
  });
}

static bool isIdle(Operation *pass) {
  return isMarker(pass, kTake) && llvm::none_of(pass->getResults(), [](Value gradient) {
           return nd::isTensor(gradient) && !gradient.use_empty();
         });
}

void trackSavedTensors(func::FuncOp function, const Sharing::Origins &parameters) {
  SmallVector<Operation *> passes = markersIn(function, {kTake, kBackward});
  DenseMap<Value, SmallVector<Operation *>> writes;
  for (Operation *write : inPlaceWrites(function))
    if (Value whole = versionedWith(nd::writtenBy(write));
        !nd::isFresh(whole.getDefiningOp()) || isReadAfter(whole, write))
      writes[whole].push_back(write);
  for (Operation *pass : passes)
    if (isIdle(pass))
      pass->removeAttr(kFrees);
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

  for (Operation *saves : markersIn(function, kSaves)) {
    Value result = saves->getOperand(0);
    Value renewed = outlivesItsIteration(saves) ? Value() : result;
    auto precedesPass = [&](Operation *op) {
      return llvm::any_of(passes, [&](Operation *pass) { return mayRunBefore(op, pass, renewed); });
    };
    bool mayBeFreed = llvm::any_of(passes, [&](Operation *pass) {
      return pass->hasAttr(kFrees) && mayRunBefore(saves, pass, renewed) && precedesPass(pass);
    });
    SmallVector<Operation *> later;
    for (Value saved : saves->getOperands().drop_front(2))
      for (Operation *write : writes.lookup(versionedWith(saved)))
        if (dominance.dominates(saves, write) &&
            llvm::any_of(passes, [&](Operation *pass) { return mayRunBefore(write, pass); }))
          later.push_back(write);
    if ((!mayBeFreed && later.empty()) || !requirements.isSure(saves->getOperand(1), saves)) {
      saves->erase();
      continue;
    }

    ImplicitLocOpBuilder b(saves->getLoc(), saves);
    auto number = [&](auto value) {
      return boxed(b, b.create<arith::ConstantIntOp>(static_cast<int64_t>(value), 64));
    };
    Value state = service(b, "new_list", number(Saved::Intact));
    saves->setOperands({result, saves->getOperand(1), state});
    for (Operation *write : later) {
      b.setInsertionPoint(write);
      perform(b, "set_item", {state, number(0), number(Saved::Overwritten)});
    }
  }
}

} // namespace quench::autograd
