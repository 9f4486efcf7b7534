// Brings each stage into the form that the back ends take. Its indexing maps go into the strides
// of its views, loops of size 1 vanish, and neighbouring loops merge where every operand allows it.
#include "dialects/kernel/Analysis/Stage.h"
#include "dialects/kernel/Transforms/Passes.h"

using namespace mlir;

namespace quench::kernel {

#define GEN_PASS_DEF_COLLAPSELOOPS
#include "dialects/kernel/Transforms/Passes.h.inc"

namespace {

/// Merges within the runs of loops between these bounds, and gives how many each has kept.
SmallVector<int64_t> mergeBetween(Polynomials &sizes, ArrayRef<Linear *> addresses,
                                  ArrayRef<size_t> cuts) {
  SmallVector<Order> groups;
  size_t first = 0;
  for (size_t cut : cuts)
    groups.push_back(ascending(std::exchange(first, cut), cut));
  groups.push_back(ascending(first, sizes.size()));
  return regroup(sizes, addresses, groups);
}

void collapseMatmul(Stage &stage) {
  Strided &left = stage.left, &panels = stage.right;
  bool isDense = panels.strides == denseStrides(panels.sizes), isOfBytes = stage.isOfBytes();
  if (isOfBytes)
    for (Polynomials *list : {&left.sizes, &left.strides, &panels.sizes, &panels.strides})
      list->pop_back();

  // For a while, every address is over the batch, M, N and K.
  size_t batch = stage.batchLoops, n = stage.sizes.size() - 1;
  Linear inLeft = left.address(), inPanels = panels.address();
  inLeft.steps.insert(inLeft.steps.begin() + n, 0);
  inPanels.steps.pop_back();
  inPanels.steps.insert(inPanels.steps.begin() + batch, n - batch, 0);
  Polynomials all = stage.sizes;
  llvm::append_range(all, ArrayRef(left.sizes).drop_front(n));
  SmallVector<Linear *> epilogue = stage.addresses(), addresses = epilogue;
  for (Linear *address : epilogue)
    address->steps.resize(all.size());
  addresses.append({&inLeft, &inPanels});
  Polynomial panelCount = panels.sizes[batch], panelStep = panels.strides[batch];
  SmallVector<int64_t> counts = mergeBetween(all, addresses, {batch, n, n + 1});
  stage.batchLoops = batch = counts[0];
  n = batch + counts[1];
  if (stage.rowLoops)
    stage.rowLoops = n;

  stage.sizes.assign(all.begin(), all.begin() + n + 1);
  for (Linear *address : epilogue)
    address->steps.truncate(n + 1);
  left.sizes = all;
  left.strides = inLeft.steps;
  for (Polynomials *list : {&left.sizes, &left.strides})
    list->erase(list->begin() + n);
  all[n] = panelCount;
  all.push_back(stage.panelWidth);
  inPanels.steps[n] = panelStep;
  inPanels.steps.push_back(panels.strides.back());
  panels.sizes = all;
  panels.strides = inPanels.steps;
  for (Polynomials *list : {&panels.sizes, &panels.strides})
    list->erase(list->begin() + batch, list->begin() + n);
  if (isOfBytes)
    for (Strided *factor : {&left, &panels}) {
      factor->sizes.push_back(kBytesPerStep);
      factor->strides.push_back(1);
    }
  if (isDense) // Loops of size 1 have lost their steps.
    panels.strides = denseStrides(panels.sizes);
}

void collapse(Stage &stage) {
  auto merge = [&](ArrayRef<size_t> cuts) {
    return mergeBetween(stage.sizes, stage.addresses(), cuts);
  };
  if (stage.kind == StageKind::Matmul) {
    collapseMatmul(stage);
  } else if (stage.kind == StageKind::Reduction) {
    stage.reducedLoops = merge(stage.parallelLoops())[1];
    stage.keepsInnermost |= stage.sizes.back() == 1;
    if (stage.rowLoops)
      stage.rowLoops = stage.parallelLoops();
  } else if (stage.rowLoops) {
    stage.rowLoops = merge(*stage.rowLoops)[0];
  } else if (stage.kind == StageKind::Scatter) {
    SmallVector<size_t> cuts;
    size_t batch = stage.parallelLoops();
    if (batch)
      cuts.push_back(batch);
    if (stage.injectiveLoops)
      cuts.push_back(stage.sizes.size() - stage.injectiveLoops);
    SmallVector<int64_t> counts = merge(cuts);
    stage.injectiveLoops = stage.injectiveLoops ? counts.back() : 0;
    stage.reducedLoops = stage.sizes.size() - (batch ? counts.front() : 0);
  } else {
    merge({});
  }
}

struct CollapseLoops : impl::CollapseLoopsBase<CollapseLoops> {
  void runOnOperation() override {
    getOperation().walk<WalkOrder::PreOrder>([&](LaunchOp launch) {
      Symbols symbols;
      for (StageOp op : launch.getStages()) {
        Stage stage = Stage::read(op, symbols);
        if (stage.kind == StageKind::Matmul && !stage.panelWidth) {
          op.emitOpError("needs a packed operand; run kernel-pack");
          signalPassFailure();
          return WalkResult::interrupt();
        }
        collapse(stage);
        stage.replace(op, symbols);
      }
      return WalkResult::skip();
    });
  }
};

} // namespace
} // namespace quench::kernel
