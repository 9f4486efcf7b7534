#include "conversions/LinalgToGpu/Slabs.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace quench::grid {

void Slabs::copy(Value first, Value end, Value target) const {
  matmul.code.branch(
      inVectors, [&] { copyUnits(operand().vectorWidth(), first, end, target); },
      [&] { copyUnits(1, first, end, target); });
}

Values Slabs::fetch(Value first, Value end) const {
  return matmul.code.choose(
      inVectors, [&] { return fetchUnits(operand().vectorWidth(), first, end); },
      [&] { return fetchUnits(1, first, end); });
}

void Slabs::stash(ValueRange fetched, Value target) const {
  matmul.code.branch(
      inVectors, [&] { stashUnits(operand().vectorWidth(), fetched, target); },
      [&] { stashUnits(1, fetched, target); });
}

/// Neighbouring threads take neighbours in memory. Where single elements are transposed, eight
/// threads read a sector, and a warp's writes meet no bank twice.
SmallVector<Slabs::Unit> Slabs::unitsOf(int64_t width) const {
  GridCode &code = matmul.code;
  bool isAlongK = operand().isAlongK;
  int64_t along = isAlongK ? tile.k : tile.lines(side);
  int64_t across = isAlongK ? tile.lines(side) : tile.k;
  int64_t lanes = transposes() && width == 1 ? 8 : along / width;
  Value inner = code.multiply(code.remainder(code.thread(), code.index(lanes)), code.index(width));
  Value outer = code.divide(code.thread(), code.index(lanes));
  SmallVector<Unit> units;
  for (int64_t i = 0; i < across; i += kThreads / lanes)
    for (int64_t j = 0; j < along; j += lanes * width) {
      Value slow = code.add(outer, code.index(i)), fast = code.add(inner, code.index(j));
      units.push_back(isAlongK ? Unit{slow, fast} : Unit{fast, slow});
    }
  return units;
}

/// A line past the last may hold anything, as its sums are dropped.
Slabs::Source Slabs::sourceOf(Unit unit, int64_t width, Value first, Value end) const {
  GridCode &code = matmul.code;
  Value line = code.add(firstLine, unit.line), k = code.add(first, unit.k);
  Value exists = code.isLess(k, end), extent = operand().lines.extent;
  Value none = code.index(0), count = code.index(width);
  if (width > 1 && operand().endsInsideVector()) { // This takes several more instructions.
    Value rest = operand().isAlongK ? code.subtract(end, k) : code.subtract(extent, line);
    count = code.max(code.min(rest, count), none);
  }
  return {code.select(exists, count, none),
          matmul.pointer(side, batch, code.select(code.isLess(line, extent), line, none),
                         code.select(exists, k, none))};
}

Value Slabs::targetOf(Unit unit, Value slab) const {
  return matmul.code.pointer(slab, operand().view.element,
                             multiplier.offsetOf(side, unit.line, unit.k));
}

void Slabs::copyUnits(int64_t width, Value first, Value end, Value target) const {
  constexpr int64_t kMinAsyncBytes = 4;
  GridCode &code = matmul.code;
  int64_t elementBytes = bytesOf(operand().view.element), bytes = width * elementBytes;
  if (bytes < kMinAsyncBytes)
    return stashUnits(width, fetchUnits(width, first, end), target);
  for (Unit unit : unitsOf(width)) {
    auto [count, from] = sourceOf(unit, width, first, end);
    Value read = code.b.createOrFold<arith::IndexCastOp>(
        code.b.getI32Type(), code.multiply(count, code.index(elementBytes)));
    code.b.create<NVVM::CpAsyncOp>(targetOf(unit, target), from, bytes,
                                   bytes == kVectorBytes ? NVVM::LoadCacheModifierKind::CG
                                                         : NVVM::LoadCacheModifierKind::CA,
                                   read);
  }
}

Values Slabs::fetchUnits(int64_t width, Value first, Value end) const {
  GridCode &code = matmul.code;
  Type element = operand().view.element;
  Value zero = code.b.create<arith::ConstantOp>(code.b.getZeroAttr(element));
  Values fetched;
  for (Unit unit : unitsOf(width)) {
    auto [count, from] = sourceOf(unit, width, first, end);
    Value isAbsent = code.isEqual(count, 0);
    for (Value loaded : code.load(from, element, width))
      fetched.push_back(code.select(isAbsent, zero, loaded));
  }
  return fetched;
}

void Slabs::stashUnits(int64_t width, ValueRange fetched, Value target) const {
  GridCode &code = matmul.code;
  int64_t together = transposes() ? 1 : width;
  for (Unit unit : unitsOf(width))
    for (int64_t i = 0; i < width; i += together) {
      Unit part = unit;
      Value &moving = operand().isAlongK ? part.k : part.line;
      moving = code.add(moving, code.index(i));
      code.store(fetched.take_front(together), targetOf(part, target));
      fetched = fetched.drop_front(together);
    }
}

} // namespace quench::grid
