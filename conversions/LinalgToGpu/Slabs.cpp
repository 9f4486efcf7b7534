#include "conversions/LinalgToGpu/Slabs.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace quench::grid {

void Slabs::copy(Value first, Value end, Value target) const {
  product.code.branch(
      inVectors, [&] { copyUnits(product.operands[side].vectorWidth(), first, end, target); },
      [&] { copyUnits(1, first, end, target); });
}

void Slabs::copyUnits(int64_t unit, Value first, Value end, Value target) const {
  GridCode &code = product.code;
  ImplicitLocOpBuilder &b = code.b;
  const Operand &operand = product.operands[side];
  Type element = operand.view.element;
  bool isAlongDepth = operand.isAlongDepth;
  // Neighbouring threads take neighbours in memory. Where the copy transposes, eight of them read a
  // sector, and a warp's writes meet no bank twice.
  int64_t along = isAlongDepth ? tile.depth : tile.lines(side);
  int64_t across = isAlongDepth ? tile.lines(side) : tile.depth;
  int64_t lanes = isAlongDepth == multiplier.isAlongDepth(side) ? along / unit : 8;
  Value inner = code.multiply(code.remainder(code.thread(), code.index(lanes)), code.index(unit));
  Value outer = code.divide(code.thread(), code.index(lanes));
  Value none = code.index(0), whole = code.index(unit);
  // A copy of a part of a vector takes several more instructions.
  const Axis &axis = isAlongDepth ? operand.depth : operand.lines;
  bool hasParts = getConstantIntValue(axis.extent).value_or(0) % unit != 0;

  SmallVector<std::pair<Value, Value>> loaded;
  for (int64_t i = 0; i < across; i += kThreads / lanes)
    for (int64_t j = 0; j < along; j += lanes * unit) {
      Value line = code.add(outer, code.index(i)), k = code.add(inner, code.index(j));
      if (!isAlongDepth)
        std::swap(line, k);
      Value to = code.pointer(target, element, multiplier.offsetOf(side, line, k));
      line = code.add(firstLine, line);
      k = code.add(first, k);
      // A line past the last may hold anything, as its sums are dropped.
      Value exists = code.isLess(k, end), extent = operand.lines.extent;
      Value rest = isAlongDepth ? code.subtract(end, k) : code.subtract(extent, line);
      Value count =
          code.select(exists, hasParts ? code.max(code.min(rest, whole), none) : whole, none);
      Value from = product.pointer(side, batch, code.select(code.isLess(line, extent), line, none),
                                   code.select(exists, k, none));
      int64_t bytes = unit * bytesOf(element);
      if (bytes < 4) {
        Value zero = b.create<arith::ConstantOp>(b.getZeroAttr(element));
        loaded.emplace_back(code.select(exists, code.load(from, element)[0], zero), to);
        continue;
      }
      Value read = code.multiply(count, code.index(bytesOf(element)));
      b.create<NVVM::CpAsyncOp>(to, from, bytes,
                                bytes == kVectorBytes ? NVVM::LoadCacheModifierKind::CG
                                                      : NVVM::LoadCacheModifierKind::CA,
                                b.createOrFold<arith::IndexCastOp>(b.getI32Type(), read));
    }
  for (auto [value, to] : loaded)
    code.store(value, to);
}

} // namespace quench::grid
