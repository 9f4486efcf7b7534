// Computes a matmul that does not change in a loop, and the work that follows from it, only once.
//
// Moving it before the loop would move it before the checks that make it safe. It stays where it
// is instead, runs when it is first reached, and leaves its result in a list that outlives the
// loop. A table that follows from sizes alone is kept in the same way, from call to call.
#include "dialects/nd/Analysis/ObservedStrides.h"
#include "dialects/nd/IR/Reuse.h"
#include "dialects/nd/Transforms/Passes.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Support/DType.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

namespace quench {
#define GEN_PASS_DEF_CACHEINVARIANTS
#include "dialects/nd/Transforms/Passes.h.inc"

using namespace mlir;

namespace {

Value call(ImplicitLocOpBuilder &b, StringRef service, ValueRange arguments) {
  return b.create<rt::CallOp>(b.getType<rt::AnyType>(), service, arguments, /*pure=*/false)
      .getResult();
}

Value copyOf(Value value, OpBuilder &b, IRMapping &copies,
             function_ref<bool(Operation *)> belongs) {
  Operation *op = value.getDefiningOp();
  if (nd::isTensor(value) && belongs(op) && !copies.contains(value)) {
    for (Value operand : op->getOperands())
      copyOf(operand, b, copies, belongs);
    b.clone(*op, copies);
  }
  return copies.lookupOrDefault(value);
}

/// Has the result come from the list. If that is empty, the operations that belong to it fill it.
void keepIn(Value list, Operation *op, function_ref<bool(Operation *)> belongs) {
  ImplicitLocOpBuilder b(op->getLoc(), op->getNextNode());
  Value zero = b.create<arith::ConstantIntOp>(0, 64);
  Value length = b.create<rt::UnboxOp>(b.getI64Type(), call(b, "length", list));
  auto first = b.create<scf::IfOp>(b.create<arith::CmpIOp>(arith::CmpIPredicate::eq, length, zero),
                                   /*withElseRegion=*/false);
  nd::TensorType type = nd::typeOf(op->getResult(0));
  Value kept = b.create<rt::UnboxOp>(
      type, call(b, "get_item", {list, b.create<rt::BoxOp>(zero, QUENCH_INT, 0)}));
  op->getResult(0).replaceAllUsesWith(
      b.create<nd::CastOp>(type, kept, cast<nd::SizedOp>(op).getSizes()).getResult());

  b.setInsertionPointToStart(first.thenBlock());
  IRMapping copies;
  Value box =
      b.create<rt::BoxOp>(copyOf(op->getResult(0), b, copies, belongs), QUENCH_TENSOR,
                          runtime::tensorDetail(dtypeOf(type.getElementType()), type.getRank()));
  call(b, "append", {list, box});
}

/// Lists the integers that a value follows from. Gives false if it follows from anything else.
bool listIntegers(Value value, const AliasGroups &groups, SetVector<Value> &integers,
                  DenseSet<Value> &seen) {
  Operation *op = value.getDefiningOp();
  if (!seen.insert(value).second || matchPattern(value, m_Constant()))
    return true;
  if (value.getType().isInteger(64)) {
    integers.insert(value);
    return true;
  }
  bool isPlain = nd::isTensor(value) ? isa_and_present<nd::MapOp, nd::IotaOp, nd::FillOp,
                                                       nd::ViewOp, nd::CastOp, nd::ReshapeOp>(op) &&
                                           !groups.isWritten(value)
                                     : op && isa<arith::ArithDialect>(op->getDialect());
  return isPlain && llvm::all_of(op->getOperands(), [&](Value operand) {
           return listIntegers(operand, groups, integers, seen);
         });
}

/// The instance keeps a table under the number of its operation, and the integers.
void keepTables(ModuleOp module) {
  AliasGroups groups(module);
  ObservedStrides observed(module, groups);
  std::vector<std::pair<Operation *, SetVector<Value>>> tables;
  module.walk([&](nd::MapOp op) {
    SetVector<Value> integers;
    DenseSet<Value> seen;
    if (op->removeAttr(nd::kTableAttribute) && observed.isPlainValue(op) &&
        listIntegers(op, groups, integers, seen))
      tables.emplace_back(op, integers);
  });
  for (auto [number, table] : llvm::enumerate(tables)) {
    ImplicitLocOpBuilder b(table.first->getLoc(), table.first);
    SmallVector<Value> key{b.create<arith::ConstantIntOp>(static_cast<int64_t>(number), 64)};
    llvm::append_range(key, table.second);
    for (Value &integer : key)
      integer = b.create<rt::BoxOp>(integer, QUENCH_INT, 0);
    keepIn(call(b, "table", key), table.first, [](Operation *) { return true; });
  }
}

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
    keepIn(call(b, "new_list", {}), op, [&](Operation *each) { return invariant.contains(each); });
  }

private:
  bool isNeeded(Operation *op) {
    return llvm::any_of(op->getUsers(), [&](Operation *user) {
      return !costly.contains(user) || (!nd::isNewTensor(user) && isNeeded(user));
    });
  }

  Operation *loop;
  DenseSet<Operation *> invariant;
  SetVector<Operation *> costly;
};

struct CacheInvariants : impl::CacheInvariantsBase<CacheInvariants> {
  using CacheInvariantsBase::CacheInvariantsBase;

  void runOnOperation() override {
    if (tables)
      keepTables(getOperation());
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
