#include "conversions/LinalgToGpu/GridCode.h"

#include "lib/Abi/Grids.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace quench::grid {

Value GridCode::truth(bool value) { return b.create<arith::ConstantIntOp>(value, 1); }

Value GridCode::either(Value x, Value y) {
  return getConstantIntValue(x) ? b.createOrFold<arith::OrIOp>(y, x)
                                : b.createOrFold<arith::OrIOp>(x, y);
}

Value GridCode::bits(Value x, int64_t first, int64_t count) {
  return remainder(divide(x, index(int64_t{1} << first)), index(int64_t{1} << count));
}

Value GridCode::powerOfTwoFor(Value x, int64_t limit) {
  Value power = index(1);
  for (int64_t next = 2; next <= limit; next *= 2)
    power = select(isLess(index(next / 2), x), index(next), power);
  return power;
}

Value GridCode::areMultiples(ValueRange numbers, int64_t factor) {
  Value bits = index(0);
  for (Value number : numbers) {
    std::optional<int64_t> constant = getConstantIntValue(number);
    if (constant && *constant % factor != 0)
      return truth(false);
    if (!constant)
      bits = b.createOrFold<arith::OrIOp>(number, bits);
  }
  return isEqual(remainder(bits, index(factor)), 0);
}

View GridCode::viewOf(Value memref) {
  auto view = memref.getDefiningOp<memref::ReinterpretCastOp>();
  auto values = [&](ArrayRef<OpFoldResult> numbers) {
    return getValueOrCreateConstantIndexOp(b, b.getLoc(), numbers);
  };
  Value base = view.getSource();
  if (auto cast = base.getDefiningOp<UnrealizedConversionCastOp>())
    base = cast.getOperand(0);
  return {{base, values(view.getMixedOffsets())[0], values(view.getMixedSizes()),
           values(view.getMixedStrides())},
          view.getType().getElementType()};
}

Value GridCode::startOf(const View &view) {
  Value address;
  if (isa<MemRefType>(view.flat.getType()))
    address = b.create<memref::ExtractAlignedPointerAsIndexOp>(view.flat);
  else
    address = b.create<arith::IndexCastOp>(b.getIndexType(),
                                           b.create<LLVM::PtrToIntOp>(b.getI64Type(), view.flat));
  return divide(address, index(bytesOf(view.element)));
}

Value GridCode::thread() { return b.create<gpu::ThreadIdOp>(gpu::Dimension::x); }
void GridCode::barrier() { b.create<gpu::BarrierOp>(); }

Value GridCode::fromNeighbour(Value value, int64_t bit) {
  Type type = value.getType(), word = b.getI32Type();
  unsigned width = type.getIntOrFloatBitWidth();
  Type whole = b.getIntegerType(width), wide = b.getI64Type();
  Value bits = b.createOrFold<arith::BitcastOp>(whole, value);
  if (width < 64)
    bits = b.create<arith::ExtUIOp>(wide, bits);
  Value result = b.create<arith::ConstantIntOp>(0, 64);
  for (unsigned place = 0; place < width; place += 32) {
    Value shift = b.create<arith::ConstantIntOp>(place, 64);
    Value part = b.create<arith::TruncIOp>(word, b.createOrFold<arith::ShRUIOp>(bits, shift));
    part = b.create<gpu::ShuffleOp>(part, bit, kWarp, gpu::ShuffleMode::XOR).getShuffleResult();
    part = b.createOrFold<arith::ShLIOp>(b.create<arith::ExtUIOp>(wide, part), shift);
    result = b.createOrFold<arith::OrIOp>(part, result);
  }
  if (width < 64)
    result = b.create<arith::TruncIOp>(whole, result);
  return b.createOrFold<arith::BitcastOp>(type, result);
}

Value GridCode::pointer(Value base, Type element, Value offset) {
  if (offset.getType().isIndex())
    offset = b.createOrFold<arith::IndexCastOp>(b.getIntegerType(isNarrow ? 32 : 64), offset);
  return b.create<LLVM::GEPOp>(base.getType(), element, base, offset);
}

/// A complex128 is one integer, but is aligned only as its parts are.
static unsigned alignmentOf(Type element, int64_t count) {
  return std::min(std::min<int64_t>(bytesOf(element), sizeof(double)) * count, kVectorBytes);
}

Values GridCode::load(Value pointer, Type element, int64_t count, bool isVolatile) {
  Value loaded = b.create<LLVM::LoadOp>(count == 1 ? element : VectorType::get(count, element),
                                        pointer, alignmentOf(element, count), isVolatile);
  if (count == 1)
    return {loaded};
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t lane) -> Value {
    return b.create<vector::ExtractOp>(loaded, lane);
  });
}

void GridCode::store(ValueRange elements, Value pointer) {
  Value all = elements[0];
  Type element = all.getType();
  if (elements.size() > 1)
    all =
        b.create<vector::FromElementsOp>(VectorType::get(std::ssize(elements), element), elements);
  b.create<LLVM::StoreOp>(all, pointer, alignmentOf(element, std::ssize(elements)));
}

Value GridCode::shared(int64_t bytes) {
  constexpr StringLiteral kName = "quench_shared";
  constexpr uint64_t kAlignment = 1024; // That of a pattern of swizzled rows.
  sharedBytes = std::max(sharedBytes, bytes);
  Block *module = entry->getParentOp()->getBlock();
  if (!isa<LLVM::GlobalOp>(module->front()))
    OpBuilder::atBlockBegin(module).create<LLVM::GlobalOp>(
        b.getLoc(), LLVM::LLVMArrayType::get(b.getI8Type(), 0), /*isConstant=*/false,
        LLVM::Linkage::External, kName, Attribute(), kAlignment, kSharedMemory);
  return b.create<LLVM::AddressOfOp>(b.getType<LLVM::LLVMPointerType>(kSharedMemory), kName);
}

Value GridCode::scratch() {
  return pointer(entry->getArguments().back(), b.getI32Type(), index(runtime::kScratchCounters));
}

Value GridCode::arrivesLast(Value counter, Value count) {
  Type word = b.getI32Type();
  auto fence = [&] {
    b.create<LLVM::CallIntrinsicOp>(b.getStringAttr("llvm.nvvm.membar.gl"), ValueRange());
  };
  Value ticket = shared(bytesOf(word));
  Value last = b.createOrFold<arith::IndexCastOp>(word, subtract(count, index(1)));
  auto isLast = [&](Value x) { return b.create<arith::CmpIOp>(arith::CmpIPredicate::eq, x, last); };
  fence();
  barrier();
  when(isEqual(thread(), 0), [&] {
    Value place = pointer(entry->getArguments().back(), word, counter);
    Value taken = b.create<LLVM::AtomicRMWOp>(LLVM::AtomicBinOp::add, place,
                                              b.create<arith::ConstantIntOp>(1, 32),
                                              LLVM::AtomicOrdering::monotonic);
    when(isLast(taken), [&] {
      store(b.create<arith::ConstantIntOp>(0, 32).getResult(), place);
      fence();
    });
    store(taken, ticket);
  });
  barrier();
  Value answer = isLast(load(ticket, word)[0]);
  barrier();
  return answer;
}

Values GridCode::sumInRuns(Value begin, Value end, Value step, int64_t length, ValueRange zeros,
                           Body body) {
  Value span = multiply(step, index(length));
  if (getConstantIntValue(end).value_or(INT64_MAX) <= getConstantIntValue(span).value_or(length))
    return loop(begin, end, step, zeros, body);
  return loop(begin, end, span, zeros, [&](Value first, ValueRange totals) {
    Values sums = loop(first, min(add(first, span), end), step, zeros, body);
    for (auto [sum, total] : llvm::zip_equal(sums, totals))
      sum = b.create<arith::AddFOp>(total, sum);
    return sums;
  });
}

} // namespace quench::grid
