// Gives a CPU's threads a share of a long reduction that has too few results for them. The pieces
// follow from the sizes alone, and so the result is the same with any number of threads.
#include "dialects/kernel/Analysis/Stage.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/kernel/Transforms/Allocation.h"
#include "dialects/kernel/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace quench::kernel {

#define GEN_PASS_DEF_SPLITREDUCTIONS
#include "dialects/kernel/Transforms/Passes.h.inc"

namespace {

constexpr int64_t kPieces = 64, kMinTerms = 1 << 18;
/// More results than this keep several threads busy: as rows, or as the lanes of vectors.
constexpr int64_t kMaxRows = 3, kMaxLanes = 64;

/// Reduces `count` points of the first reduced loop from `first` on, for each of so many pieces.
void launchPieces(ImplicitLocOpBuilder &host, const Symbols &symbols, Stage stage,
                  const Operand &partials, int64_t firstPiece, int64_t pieces,
                  const Polynomial &first, const Polynomial &count) {
  size_t loop = stage.parallelLoops();
  Region body;
  IRMapping copies;
  stage.body->cloneInto(&body, copies);
  stage.body = &body;
  stage.sizes[loop] = count;
  stage.sizes.insert(stage.sizes.begin(), pieces);
  for (Operand &input : stage.inputs) {
    Linear &address = input.address;
    address.offset = address.offset + first * address.steps[loop];
    address.steps.insert(address.steps.begin(), count * address.steps[loop]);
  }
  Linear &address = (stage.outputs[0] = partials).address;
  address.offset = address.steps[0] * firstPiece;
  address.steps.resize(stage.sizes.size());
  stage.launch(host, symbols);
}

void launchTotal(ImplicitLocOpBuilder &host, const Symbols &symbols, Stage stage,
                 Operand partials) {
  Operation *combiner = stage.body->front().getTerminator()->getOperand(0).getDefiningOp();
  Region body;
  auto b = startBody(body, host.getLoc());
  Value term = body.addArgument(stage.neutral.getType(), b.getLoc());
  Operation *copy = b.clone(*combiner);
  copy->setOperands({body.addArgument(term.getType(), b.getLoc()), term});
  b.create<linalg::YieldOp>(copy->getResults());
  stage.body = &body;
  stage.sizes.truncate(stage.parallelLoops());
  stage.sizes.push_back(kPieces + 1);
  stage.reducedLoops = 1;
  std::ranges::rotate(partials.address.steps, partials.address.steps.begin() + 1);
  stage.inputs = {partials};
  stage.outputs[0].address.steps.resize(stage.sizes.size());
  stage.launch(host, symbols);
}

void split(LaunchOp launch, StageOp op) {
  Symbols symbols;
  Stage stage = Stage::read(op, symbols);
  Polynomials kept(ArrayRef(stage.sizes).take_front(stage.parallelLoops()));
  Polynomial terms = product(stage.sizes);
  // The views that a body indexes by itself would have to move to the new launches.
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(*stage.body, captured);
  auto isInLaunch = [&](Value value) { return value.getParentBlock() == launch.getBody(); };
  if (product(kept).constant().value_or(INT64_MAX) >
          (stage.keepsInnermost ? kMaxLanes : kMaxRows) ||
      terms.constant().value_or(kMinTerms) < kMinTerms || !stage.reducedLoops ||
      stage.sizes[kept.size()].constant().value_or(kPieces) < kPieces ||
      llvm::any_of(captured, isInLaunch) ||
      llvm::any_of(stage.inputs, [&](const Operand &input) { return isInLaunch(input.tensor); }))
    return;

  ImplicitLocOpBuilder host(launch.getLoc(), launch);
  if (!terms.constant()) {
    Value isLong = host.create<arith::CmpIOp>(arith::CmpIPredicate::sge, symbols.emit(host, terms),
                                              symbols.emit(host, kMinTerms));
    auto branch = host.create<scf::IfOp>(isLong, /*withElseRegion=*/true);
    launch->moveBefore(branch.elseYield());
    host.setInsertionPoint(branch.thenYield());
  }
  Polynomial length = stage.sizes[kept.size()];
  Polynomial each = symbols.of(
      host.createOrFold<arith::DivUIOp>(symbols.emit(host, length), symbols.emit(host, kPieces)),
      0);
  kept.insert(kept.begin(), kPieces + 1);
  Strided memory = allocate(host, symbols, getElementTypeOrSelf(stage.outputs[0].tensor), kept);
  Operand partials{memory.handle, memory.address()};
  launchPieces(host, symbols, stage, partials, 0, kPieces, 0, each);
  launchPieces(host, symbols, stage, partials, kPieces, 1, each * kPieces, length - each * kPieces);
  launchTotal(host, symbols, stage, partials);
  if (terms.constant())
    launch.erase();
}

struct SplitReductions : impl::SplitReductionsBase<SplitReductions> {
  void runOnOperation() override {
    SmallVector<LaunchOp> launches;
    if (!isForGpu(getOperation()))
      getOperation().walk([&](LaunchOp launch) { launches.push_back(launch); });
    for (LaunchOp launch : launches)
      if (SmallVector<StageOp> stages = launch.getStages();
          stages.size() == 1 && stages[0].getKind() == StageKind::Reduction &&
          stages[0]->getParentOp() == launch)
        split(launch, stages[0]);
  }
};

} // namespace
} // namespace quench::kernel
