// Picks each stage's vectors, and emits the loops of the kinds that only compute each point.
#include "conversions/LinalgToCpu/Schedules.h"

using namespace mlir;

namespace quench::cpu {
namespace {

using kernel::StageKind;

MemRefType typeOf(Value memref) { return cast<MemRefType>(memref.getType()); }

/// The last loop, unless the result lies closer along the last of the rows or is theirs alone.
size_t vectorLoopOf(const Parts &stage) {
  linalg::GenericOp op = stage.main;
  size_t last = op.getNumLoops() - 1;
  if (stage.op.getKeepsInnermost())
    return op.getNumParallelLoops() - 1;
  if (stage.kind != StageKind::Elementwise || !stage.rowLoops)
    return last;
  MemRefType output = typeOf(op.getOutputs()[0]);
  SmallVector<int64_t> strides = output.getStridesAndOffset().first;
  bool isAcross =
      output.getDimSize(last) == 1 || (strides[stage.rowLoops - 1] == 1 && strides[last] != 1);
  return isAcross ? stage.rowLoops - 1 : last;
}

/// A register of the widest operand that moves, unless the loop is known to be shorter. A simple
/// reduction takes several, since each step has to wait for the one before.
int64_t lanesFor(const Cpu &cpu, const Parts &stage) {
  linalg::GenericOp op = stage.main;
  if (stage.kind == StageKind::Matmul)
    return cpu.vectorBytes * 8 / typeOf(op.getOutputs()[0]).getElementTypeBitWidth();
  size_t loop = vectorLoopOf(stage);
  int64_t bytes = sizeof(float);
  bool reduces = stage.kind == StageKind::Reduction;
  for (Value operand : op->getOperands())
    if (reduces || typeOf(operand).getStridesAndOffset().first[loop] != 0)
      bytes = std::max<int64_t>(bytes, typeOf(operand).getElementTypeBitWidth() / 8);
  int64_t lanes = cpu.vectorBytes / bytes, size = typeOf(op->getOperand(0)).getDimSize(loop);
  if (constexpr size_t kSimpleBody = 12;
      reduces && op.getBody()->getOperations().size() <= kSimpleBody)
    lanes *= 4;
  return size > 0 && size < lanes ? static_cast<int64_t>(llvm::PowerOf2Ceil(size)) : lanes;
}

/// Neighbouring windows share most of their loads, and their sums can be under way together.
int64_t rowsAtOnce(linalg::GenericOp op) {
  constexpr int64_t kMinInputs = 9;
  auto hasFixedStrides = [](Value operand) {
    return ShapedType::isStaticShape(
        ArrayRef(typeOf(operand).getStridesAndOffset().first).take_back(2));
  };
  if (op.getNumLoops() < 2 || op.getNumDpsInputs() < kMinInputs ||
      !llvm::all_of(op->getOperands(), hasFixedStrides))
    return 1;
  int64_t rows = typeOf(op.getOutputs()[0]).getShape().end()[-2], shared = 0;
  llvm::SmallDenseSet<Value> sources;
  for (Value input : op.getInputs()) {
    Value source = input.getDefiningOp()->getOperand(0);
    shared += source.getDefiningOp<kernel::ScratchBaseOp>() || !sources.insert(source).second;
  }
  if (2 * shared < op.getNumDpsInputs())
    return 1;
  for (int64_t count : {4, 7, 5, 6})
    if (rows % count == 0)
      return count;
  return 4;
}

void emitElementwise(VectorCode &code, const Parts &stage) {
  linalg::GenericOp op = stage.main;
  auto outputs = llvm::map_to_vector(op.getOutputs(), [&](Value x) { return code.bufferOf(x); });
  auto atPoints = [&](const Points &points) {
    Values results = code.evaluate(op, op.getBody()->getTerminator()->getOperands(), points);
    for (auto [number, result] : llvm::enumerate(results)) {
      Points own = points;
      if (auto shift = static_cast<int64_t>(number / outputs.size()))
        own.indices[own.loop - 1] = code.add(own.indices[own.loop - 1], code.index(shift));
      code.store(result, outputs[number % outputs.size()], own);
    }
  };
  ValueRange sizes = outputs[0].sizes;
  size_t loops = vectorLoopOf(stage) + 1;
  if (std::optional<Transposition> how = findTransposition(code, stage))
    return code.branch(
        how->applies, [&] { emitTransposing(code, stage, *how); },
        [&] { code.shareNest(sizes, atPoints); });
  if (loops == sizes.size())
    return code.shareNest(sizes, atPoints, rowsAtOnce(op));
  if (isConstantIntValue(code.product(sizes.drop_front(loops)), 1))
    return code.shareNest(sizes.take_front(loops), [&](Points points) {
      points.indices.resize(sizes.size(), code.index(0));
      atPoints(points);
    });
  // The vectors go across the rows, and for the sake of memory they go innermost. There are few
  // rows if the stage runs alone, so the threads then share the other loops.
  ValueRange rest = sizes.drop_front(loops);
  Value together = code.own.rows.together, zero = code.index(0), count = code.product(rest);
  Share rows = code.own;
  rows.rows.begin = code.select(together, rows.rows.begin, zero);
  rows.rows.end = code.select(together, rows.rows.end, code.product(sizes.take_front(loops)));
  rows.rows.together = code.b.create<arith::ConstantIntOp>(1, 1);
  Value first = code.select(together, zero, code.portion(count, rows.begin, rows.total));
  Value last = code.select(together, count, code.portion(count, rows.end, rows.total));
  VectorCode(code.b, rows, code.lanes)
      .shareRows(sizes.take_front(loops), [&](const Values &outer, Value begin, Value end) {
        code.loop(first, last, [&](Value position) {
          Values inner = code.delinearize(position, rest);
          code.strip(outer, nullptr, begin, end, {}, [&](Points points, ValueRange) {
            points.indices.append(inner);
            atPoints(points);
            return Values();
          });
        });
      });
}

void emitScalar(VectorCode &code, linalg::GenericOp op) {
  auto [first, last] = code.share(code.bufferOf(op.getInputs()[0]).sizes[0]);
  code.loop(first, last, [&](Value point) { code.runAt(op, point); });
}

} // namespace

void emitStage(ImplicitLocOpBuilder &b, const Cpu &cpu, const Parts &stage, const Share &share) {
  VectorCode code(b, share, lanesFor(cpu, stage));
  switch (stage.kind) {
  case StageKind::Elementwise:
    return emitElementwise(code, stage);
  case StageKind::Reduction:
    return emitReduction(code, stage);
  case StageKind::Matmul:
    return stage.op.getPanelWidth() == 1 ? emitDotProducts(code, stage)
                                         : emitMatmul(code, cpu, stage);
  case StageKind::Scatter:
    return emitScatter(code, stage);
  case StageKind::Scalar:
    return emitScalar(code, stage.main);
  }
}

} // namespace quench::cpu
