#include "dialects/kernel/Analysis/Costs.h"

#include "dialects/kernel/IR/Target.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace quench::kernel {
namespace {

/// Roughly the additions that take as long as one point of the stage.
int64_t costOfPoint(const Stage &stage) {
  int64_t cost = 2 + 2 * std::ssize(stage.inputs);
  for (Operation &op : stage.body->front().without_terminator()) {
    bool isCheap = !isa<math::MathDialect>(op.getDialect()) ||
                   isa<math::FmaOp, math::AbsFOp, math::FloorOp, math::CeilOp, math::TruncOp,
                       math::RoundEvenOp, math::CopySignOp>(op);
    if (!op.use_empty() &&
        !isa<arith::ConstantOp, arith::CmpFOp, arith::CmpIOp, arith::BitcastOp>(op))
      cost += isCheap ? 2 : 12;
  }
  return stage.kind == StageKind::Reduction ? cost - 2 : cost;
}

int64_t elementBytes(Value tensor) {
  return storedType(getElementTypeOrSelf(tensor)).getIntOrFloatBitWidth() / 8;
}

/// What the stage reads and writes, with each element of a broadcast counted once.
Polynomial bytesOf(const Stage &stage) {
  Polynomial all;
  for (const Operand &operand : llvm::concat<const Operand>(stage.inputs, stage.outputs)) {
    Polynomial count = operand.isIota() ? 0 : elementBytes(operand.tensor);
    for (auto [size, step] : llvm::zip(stage.sizes, operand.address.steps))
      count = step == 0 ? count : count * size;
    all = all + count;
  }
  forIndexedViews(*stage.body, [&](ViewOp view, bool) {
    all = all + product(stage.sizes) * elementBytes(view.getSource());
  });
  return all;
}

/// A scalar program is taken to go through each of its tensors once, without vectors.
void addScalarProgram(Costs &costs, const Stage &stage, ImplicitLocOpBuilder &host,
                      Symbols &symbols) {
  constexpr int64_t kCostOfElement = 16;
  SetVector<Value> tensors;
  forIndexedViews(*stage.body, [&](ViewOp view, bool) { tensors.insert(view.getSource()); });
  for (Value tensor : tensors) {
    Polynomial count = 1;
    if (auto scratch = tensor.getDefiningOp<ScratchOp>()) {
      count = symbols.within(*scratch->getParentRegion(), scratch.getCount()) * stage.sizes[0];
    } else {
      for (auto [d, size] : llvm::enumerate(nd::typeOf(tensor).getShape()))
        count =
            count * (ShapedType::isDynamic(size) ? symbols.of(host.create<nd::SizeOp>(tensor, d), 0)
                                                 : size);
      costs.amount = costs.amount + count * elementBytes(tensor);
    }
    costs.work = costs.work + count * kCostOfElement;
  }
  costs.rows = stage.sizes[0];
}

/// Copies to the host what a band's value is in the first band.
Value inFirstBand(Value value, LaunchOp launch, ImplicitLocOpBuilder &host, IRMapping &copies) {
  if (!launch.getBodyRegion().isAncestor(value.getParentRegion()) || copies.contains(value))
    return copies.lookupOrDefault(value);
  Operation *op = value.getDefiningOp();
  if (!op)
    return host.create<arith::ConstantIndexOp>(0);
  for (Value operand : op->getOperands())
    copies.map(operand, inFirstBand(operand, launch, host, copies));
  return host.clone(*op, copies)->getResult(0);
}

} // namespace

Costs costsOf(LaunchOp launch, ImplicitLocOpBuilder &host, Symbols &symbols) {
  Costs costs;
  Polynomial operations;
  IRMapping copies;
  auto onHost = [&](Value value) {
    return symbols.of(inFirstBand(value, launch, host, copies), 0);
  };
  SmallVector<StageOp> stages = launch.getStages();
  for (StageOp op : stages) {
    Stage stage = Stage::read(op, symbols);
    if (stage.kind == StageKind::Scalar) {
      addScalarProgram(costs, stage, host, symbols);
      continue;
    }
    auto total = [&](const Polynomial &each) {
      auto bands = dyn_cast<scf::ForallOp>(op->getParentOp());
      if (!bands)
        return each;
      OpFoldResult bound = bands.getMixedUpperBound()[0];
      Polynomial count = getConstantIntValue(bound).value_or(0);
      if (auto dynamic = dyn_cast<Value>(bound))
        count = symbols.of(host.createOrFold<arith::IndexCastOp>(
                               host.getI64Type(), inFirstBand(dynamic, launch, host, copies)),
                           0);
      return count * each.substitute([&](auto symbol) { return onHost(symbols.valueOf(symbol)); });
    };
    Polynomial points = product(stage.sizes), work = points * costOfPoint(stage);
    if (stage.kind == StageKind::Matmul) {
      // Reading the weights takes as long as multiplying them with a few more rows.
      constexpr int64_t kRowsPerRead = 3;
      size_t step = stage.isOfBytes() && stage.panelWidth;
      Polynomial steps =
          points *
          product(ArrayRef(stage.left.sizes).drop_front(stage.sizes.size() - 1).drop_back(step));
      work = work + steps + product(ArrayRef(stage.right.sizes).drop_back(step)) * kRowsPerRead;
      operations = operations + total(steps * (step ? 2 * kBytesPerStep : 2));
      costs.isMatmul = true;
    } else if (stage.kind == StageKind::Scatter && !stage.injectiveLoops) {
      if (stage.parallelLoops())
        costs.rows = product(ArrayRef(stage.sizes).take_front(stage.parallelLoops()));
      else
        work = 0; // One thread keeps the order.
    } else if (stage.kind == StageKind::Scatter) {
      // Each part goes through all rows, so the pool must not cut its shares into slices.
      constexpr int64_t kMaxUnslicedWork = 1 << 20;
      work = symbols.of(host.createOrFold<arith::MinSIOp>(symbols.emit(host, work),
                                                          symbols.emit(host, kMaxUnslicedWork)),
                        0);
    }
    costs.work = costs.work + total(work);
    costs.amount = costs.amount + total(bytesOf(stage));
    if (stage.rowLoops && op == stages.back())
      costs.rows = product(ArrayRef(stage.sizes).take_front(*stage.rowLoops));
  }
  if (costs.isMatmul)
    costs.amount = operations;

  // A few long rows cannot keep all threads busy, unless each stage is launched alone.
  constexpr int64_t kManyRows = 1024, kMinSeparableWork = 1 << 18;
  bool sharesRows = !stages.empty() && stages.back().getRowLoops();
  bool isChain = !launch.getBody()->getOps<RowBlockOp>().empty();
  if (sharesRows && !isForGpu(launch) &&
      llvm::any_of(stages, [](StageOp op) { return op.getKeepsInnermost(); })) {
    Value runs = host.createOrFold<arith::DivUIOp>(symbols.emit(host, *costs.rows),
                                                   symbols.emit(host, kMinRowsAcross));
    costs.rows = symbols.of(host.createOrFold<arith::MaxSIOp>(runs, symbols.emit(host, 1)), 0);
  }
  if (sharesRows && !isChain && costs.rows->constant().value_or(0) < kManyRows &&
      costs.work.constant().value_or(INT64_MAX) >= kMinSeparableWork)
    costs.separableStages = std::ssize(stages);
  if (isForGpu(launch))
    costs.separableStages = 0;
  if (isForGpu(launch) || (sharesRows && !costs.separableStages))
    costs.rows.reset();
  return costs;
}

} // namespace quench::kernel
