// Computes a matmul that does not change in a loop, and the work that follows from it, only once.
//
// Moving it before the loop would move it before the checks that make it safe. It stays where it
// is instead, runs when it is first reached, and leaves its result in a list that outlives the
// loop.
#include "dialects/nd/Analysis/ObservedStrides.h"
#include "dialects/nd/Transforms/Passes.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Support/DType.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace quench {
#define GEN_PASS_DEF_CACHEINVARIANTS
#include "dialects/nd/Transforms/Passes.h.inc"

using namespace mlir;

namespace {

class Invariants {
public:
  Invariants(Operation *loop, const AliasGroups &groups, const ObservedStrides &observed)
      : loop(loop) {
    auto isSteady = [&](Value value) { return !nd::isTensor(value) || !groups.isWritten(value); };
    auto isInvariant = [&](Value value) {
      return isSteady(value) && (!loop->isAncestor(value.getParentBlock()->getParentOp()) ||
                                 invariant.contains(value.getDefiningOp()));
    };
    loop->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!isa<nd::NdDialect, arith::ArithDialect>(op->getDialect()) || op->getNumResults() != 1 ||
          !llvm::all_of(op->getOperands(), isInvariant))
        return;
      Value result = op->getResult(0);
      if (nd::isNewTensor(op) ? !observed.isPlainValue(result) : !isSteady(result))
        return;
      invariant.insert(op);
      if (nd::isTensor(result) && (isa<nd::ContractOp, nd::DeviceCallOp>(op) ||
                                   llvm::any_of(op->getOperands(), [&](Value input) {
                                     return costly.contains(input.getDefiningOp());
                                   })))
        costly.insert(op);
    });
  }

  /// The costly new tensors that the rest of the loop needs.
  SmallVector<Operation *> frontier() {
    return llvm::filter_to_vector(
        costly, [&](Operation *op) { return nd::isNewTensor(op) && isNeeded(op); });
  }

  void cache(Operation *op) {
    ImplicitLocOpBuilder b(op->getLoc(), loop);
    Type any = b.getType<rt::AnyType>();
    auto call = [&](StringRef service, ValueRange arguments) {
      return b.create<rt::CallOp>(any, service, arguments, /*pure=*/false).getResult();
    };
    Value list = call("new_list", {}), zero = b.create<arith::ConstantIntOp>(0, 64);
    b.setInsertionPointAfter(op);
    Value length = b.create<rt::UnboxOp>(b.getI64Type(), call("length", list));
    auto first = b.create<scf::IfOp>(
        b.create<arith::CmpIOp>(arith::CmpIPredicate::eq, length, zero), /*withElseRegion=*/false);
    nd::TensorType type = nd::typeOf(op->getResult(0));
    Value kept = b.create<rt::UnboxOp>(
        type, call("get_item", {list, b.create<rt::BoxOp>(zero, QUENCH_INT, 0)}));
    op->getResult(0).replaceAllUsesWith(
        b.create<nd::CastOp>(type, kept, cast<nd::SizedOp>(op).getSizes()).getResult());

    b.setInsertionPointToStart(first.thenBlock());
    IRMapping copies;
    Value box =
        b.create<rt::BoxOp>(copyOf(op->getResult(0), b, copies), QUENCH_TENSOR,
                            runtime::tensorDetail(dtypeOf(type.getElementType()), type.getRank()));
    call("append", {list, box});
  }

private:
  bool isNeeded(Operation *op) {
    return llvm::any_of(op->getUsers(), [&](Operation *user) {
      return !costly.contains(user) || (!nd::isNewTensor(user) && isNeeded(user));
    });
  }

  Value copyOf(Value value, OpBuilder &b, IRMapping &copies) {
    Operation *op = value.getDefiningOp();
    if (nd::isTensor(value) && invariant.contains(op) && !copies.contains(value)) {
      for (Value operand : op->getOperands())
        copyOf(operand, b, copies);
      b.clone(*op, copies);
    }
    return copies.lookupOrDefault(value);
  }

  Operation *loop;
  DenseSet<Operation *> invariant;
  SetVector<Operation *> costly;
};

struct CacheInvariants : impl::CacheInvariantsBase<CacheInvariants> {
  void runOnOperation() override {
    AliasGroups groups(getOperation());
    ObservedStrides observed(getOperation(), groups);
    // All loops are examined before any is changed. The outermost one takes an operation.
    std::vector<std::pair<Invariants, SmallVector<Operation *>>> plans;
    DenseSet<Operation *> taken;
    getOperation().walk<WalkOrder::PreOrder>([&](LoopLikeOpInterface loop) {
      Invariants invariants(loop, groups, observed);
      SmallVector<Operation *> ops;
      for (Operation *op : invariants.frontier())
        if (taken.insert(op).second)
          ops.push_back(op);
      if (!ops.empty())
        plans.emplace_back(std::move(invariants), ops);
    });
    for (auto &[invariants, ops] : plans)
      for (Operation *op : ops)
        invariants.cache(op);
  }
};

} // namespace
} // namespace quench
