#include "conversions/TsToNd/Gradients/StoredParameters.h"

#include "dialects/autograd/Analysis/Sharing.h"

using namespace mlir;

namespace quench::autograd {

/// Goes back from the values as far as `follows` allows, also through branches and loops.
static SetVector<Value> sourcesOf(ValueRange values, function_ref<bool(Operation *)> follows) {
  SetVector<Value> reached(values.begin(), values.end());
  for (size_t next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    for (OpOperand *choice : choicesOf(value))
      reached.insert(choice->get());
    if (Operation *op = value.getDefiningOp(); op && !op->hasAttr(kDetach) && follows(op))
      for (Value operand : op->getOperands())
        if (rt::isCounted(operand.getType()))
          reached.insert(operand);
  }
  return reached;
}

void StoredParameters::note(func::FuncOp function) {
  auto holdsState = [](Value value) {
    return llvm::any_of(sourcesOf(value, std::not_fn(nd::isNewTensor)),
                        [](Value source) { return source.getDefiningOp<rt::GetStateOp>(); });
  };
  SmallVector<Value> kept;
  function.walk([&](Operation *op) {
    auto call = dyn_cast<rt::CallOp>(op);
    bool stores = call && !call.getPure() && op->getNumOperands() > 1;
    if (isa<rt::SetStateOp>(op) || (stores && holdsState(op->getOperand(0))))
      llvm::append_range(kept, op->getOperands());
  });
  for (Value value : sourcesOf(kept, std::not_fn(nd::isNewTensor)))
    if (value.getDefiningOp() && value.getDefiningOp()->hasAttr(kParameter))
      stored.insert(getElementTypeOrSelf(value));

  for (RequiresGradOp query : opsIn<RequiresGradOp>(function))
    if (!query->use_empty())
      for (Value value : sourcesOf(query->getOperands(), [](Operation *) { return true; }))
        if (nd::isTensor(value) && isFetched(value) && holdsState(value))
          queries.emplace_back(query->getLoc(), getElementTypeOrSelf(value));
}

void StoredParameters::check(std::vector<evaluation::Refusal> &refusals) const {
  for (auto [location, dtype] : queries)
    if (stored.contains(dtype))
      refusals.push_back({location,
                          "only the run could tell whether this tensor requires a gradient, as "
                          "the model's state may hold a parameter",
                          "store the parameter's detach()"});
}

} // namespace quench::autograd
