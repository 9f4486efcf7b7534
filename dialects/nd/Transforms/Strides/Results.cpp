#include "dialects/nd/Transforms/Strides/Results.h"

#include "dialects/nd/Transforms/Strides/Aliases.h"
#include "dialects/rt/IR/Rt.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace quench {

using UsesByRoot = llvm::MapVector<Value, SmallVector<OpOperand *>>;

/// Goes back through the branches, boxes and new containers that serve this use alone.
static void collect(OpOperand &use, UsesByRoot &found) {
  Value value = use.get();
  Operation *op = value.getDefiningOp();
  auto call = dyn_cast_if_present<rt::CallOp>(op);
  bool isSole = llvm::all_equal(value.getUsers());
  if (auto branch = dyn_cast_if_present<scf::IfOp>(op); branch && value.hasOneUse()) {
    for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
      collect(yield->getOpOperand(cast<OpResult>(value).getResultNumber()), found);
  } else if (nd::isTensor(value)) {
    if (!llvm::is_contained(found[nd::rootOf(value)], &use))
      found[nd::rootOf(value)].push_back(&use);
  } else if (isSole && (isa_and_present<rt::BoxOp, rt::UnboxOp>(op) ||
                        (call && call.getService().starts_with("new_")))) {
    for (OpOperand &part : op->getOpOperands())
      collect(part, found);
  }
}

/// How often the tensor or an alias of it is passed on.
static size_t countEscapes(Value tensor) {
  size_t count = 0;
  for (Operation *user : tensor.getUsers())
    count +=
        isAlias(user) ? countEscapes(user->getResult(0)) : !isa<nd::NdDialect>(user->getDialect());
  return count;
}

std::vector<ReturnedTensor> findReturnedTensors(ModuleOp module, const AliasGroups &groups) {
  std::vector<ReturnedTensor> results;
  for (auto function : module.getOps<func::FuncOp>()) {
    UsesByRoot found;
    DenseMap<Operation *, size_t> turns;
    DenseMap<AliasGroups::Group, size_t> lastWrites;
    size_t turn = 0;
    function.walk([&](Operation *op) {
      ++turn;
      if (Value target = nd::writtenBy(op))
        lastWrites[groups.of(target)] = turn;
      else if (isa<rt::BoxOp, scf::YieldOp, func::ReturnOp>(op))
        turns[op] = turn;
      if (isa<func::ReturnOp>(op))
        for (OpOperand &use : op->getOpOperands())
          collect(use, found);
    });
    auto turnOf = [&](OpOperand *use) { return turns.at(use->getOwner()); };
    for (auto &[root, uses] : found) {
      Value base = baseOf(root);
      llvm::stable_sort(uses, [&](OpOperand *x, OpOperand *y) { return turnOf(x) < turnOf(y); });
      auto blockOf = [](OpOperand *use) { return use->getOwner()->getBlock(); };
      if (nd::isNewTensor(base.getDefiningOp()) && countEscapes(base) == uses.size() &&
          llvm::all_equal(llvm::map_range(uses, blockOf)) &&
          lastWrites.lookup(groups.of(root)) < turnOf(uses.front()))
        results.push_back({root, uses});
    }
  }
  return results;
}

static Value viewAgain(OpBuilder &b, Value view, IRMapping &copies) {
  if (!copies.contains(view)) {
    viewAgain(b, view.getDefiningOp()->getOperand(0), copies);
    b.clone(*view.getDefiningOp(), copies);
  }
  return copies.lookup(view);
}

void ReturnedTensor::replaceRoot(OpBuilder &b, Value other) const {
  IRMapping copies;
  copies.map(root, other);
  for (OpOperand *use : uses) {
    b.setInsertionPoint(use->getOwner());
    use->set(viewAgain(b, use->get(), copies));
  }
}

} // namespace quench
