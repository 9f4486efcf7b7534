// Inserts retains, releases and error checks into the host program, once it is made of branches.
//
// Each counted SSA value owns one reference from its definition to its last use. A block's
// arguments and the returned value take one over. A function only borrows its arguments.
#include "dialects/kernel/IR/Target.h"
#include "dialects/rt/IR/Rt.h"
#include "dialects/rt/Transforms/Passes.h"
#include "quench/quench.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/RegionGraphTraits.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SparseBitVector.h"

namespace quench {
#define GEN_PASS_DEF_COUNTREFERENCES
#include "dialects/rt/Transforms/Passes.h.inc"

using namespace mlir;

namespace {

/// Whether the value can never refer to anything with a count.
bool isImmortal(Value value) {
  Operation *origin = value.getDefiningOp();
  if (auto box = dyn_cast_if_present<rt::BoxOp>(origin))
    return box.getKind() < QUENCH_TENSOR || isImmortal(box.getValue());
  return !rt::isCounted(value.getType()) ||
         isa_and_present<rt::StringOp, rt::PlaceholderOp, nd::ConstantOp>(origin);
}

/// Whether the result is one of the operands again, with no reference of its own.
bool forwards(Operation *op) {
  return isa<rt::BoxOp, rt::UnboxOp, nd::CastOp, arith::SelectOp>(op);
}

bool mayFail(Operation *op) {
  if (auto launch = dyn_cast<rt::LaunchOp>(op); launch && launch.getScratch())
    return true;
  if (isa<rt::LaunchOp, rt::LoadOp, rt::StoreOp>(op))
    return kernel::isForGpu(op);
  return isa<rt::CallOp, rt::RaiseOp, rt::AllocateOp, rt::AliasOp>(op);
}

class Counter {
public:
  explicit Counter(func::FuncOp function) : function(function), builder(function.getContext()) {}

  void run() {
    splitEdges();
    for (Block *block : llvm::ReversePostOrderTraversal<Block *>(&function.front())) {
      if (!block->isEntryBlock())
        number(block->getArguments());
      for (Operation &op : *block)
        number(op.getResults());
    }
    findLiveValues();
    for (Block &block : function)
      rewrite(block);
  }

private:
  using Set = llvm::SparseBitVector<>;

  /// Gives each side of a conditional branch a block of its own, to release what dies on that edge.
  void splitEdges() {
    for (Block &block : llvm::make_early_inc_range(function.getBlocks()))
      if (auto branch = dyn_cast<cf::CondBranchOp>(block.getTerminator()))
        for (unsigned side : {0, 1}) {
          Block *target = branch->getSuccessor(side);
          SuccessorOperands passed = branch.getSuccessorOperands(side);
          branch->setSuccessor(builder.createBlock(target), side);
          builder.create<cf::BranchOp>(branch.getLoc(), target, passed.getForwardedOperands());
          passed.erase(0, passed.size());
        }
  }

  void number(ValueRange values) {
    for (Value value : values)
      if (!isImmortal(value)) {
        numbers[value] = owners.size();
        owners.push_back(value);
      }
  }

  bool isOwner(Value value) const { return numbers.contains(value); }

  /// Returns whether that changed the set.
  bool mark(Set &live, Value value, bool alive) const {
    if (!isOwner(value) || live.test(numbers.at(value)) == alive)
      return false;
    alive ? live.set(numbers.at(value)) : live.reset(numbers.at(value));
    return true;
  }

  Set liveOut(Block &block) {
    Set live;
    for (Block *next : block.getSuccessors())
      live |= liveIn[next];
    return live;
  }

  void findLiveValues() {
    for (bool changed = true; std::exchange(changed, false);)
      for (Block *block : llvm::post_order(&function.front())) {
        Set live = liveOut(*block);
        for (Operation &op : llvm::reverse(*block)) {
          for (Value result : op.getResults())
            mark(live, result, false);
          for (Value operand : op.getOperands())
            mark(live, operand, true);
        }
        for (Value argument : block->getArguments())
          mark(live, argument, false);
        changed |= liveIn[block] |= live;
      }
  }

  template <typename Op>
  void emit(Value value) {
    if (!isImmortal(value))
      builder.create<Op>(value.getLoc(), value);
  }

  void rewrite(Operation &op, Set &live) {
    Value result = op.getNumResults() == 1 ? op.getResult(0) : Value();
    bool owns = result && isOwner(result), unused = owns && !mark(live, result, false);
    SmallVector<Value> dying;
    for (Value operand : op.getOperands())
      if (mark(live, operand, true))
        dying.push_back(operand);

    if (auto call = dyn_cast<rt::CallOp>(op); call && call.getService() == "format" &&
                                              op.getNumOperands() > 1 &&
                                              llvm::is_contained(dying, op.getOperand(1)))
      call.setService("format_onto");

    builder.setInsertionPointAfter(&op);
    if (mayFail(&op)) {
      SmallVector<Value> held;
      for (unsigned index : live)
        held.push_back(owners[index]);
      builder.create<rt::CheckOp>(op.getLoc(), held);
    }
    if (owns && forwards(&op)) {
      if (dying.size() == 1 && !isa<arith::SelectOp>(op))
        dying.clear(); // The reference moves to the result.
      else
        emit<rt::RetainOp>(result);
    }
    if (unused)
      dying.push_back(result);
    for (Value value : dying)
      emit<rt::ReleaseOp>(value);
  }

  void rewrite(Block &block) {
    SmallVector<Operation *> ops(llvm::make_pointer_range(block.without_terminator()));
    Set live = liveOut(block);
    builder.setInsertionPoint(block.getTerminator());
    for (Value passed : block.getTerminator()->getOperands())
      if (!mark(live, passed, true))
        emit<rt::RetainOp>(passed);
    for (Operation *op : llvm::reverse(ops))
      rewrite(*op, live);

    builder.setInsertionPointToStart(&block);
    for (Value argument : block.getArguments())
      if (isOwner(argument) && !mark(live, argument, false))
        emit<rt::ReleaseOp>(argument);
    if (Block *previous = block.getSinglePredecessor())
      for (unsigned index : liveOut(*previous) - live)
        emit<rt::ReleaseOp>(owners[index]);
  }

  func::FuncOp function;
  OpBuilder builder;
  std::vector<Value> owners; ///< Each comes after those that dominate it.
  DenseMap<Value, unsigned> numbers;
  DenseMap<Block *, Set> liveIn;
};

struct CountReferences : impl::CountReferencesBase<CountReferences> {
  void runOnOperation() override {
    for (func::FuncOp function : getOperation().getOps<func::FuncOp>())
      if (!function->hasAttr(rt::kKernelAttribute))
        Counter(function).run();
  }
};

} // namespace
} // namespace quench
