#include "conversions/LinalgToGpu/GridCode.h"

#include "lib/Runtime/Gpu/Grids.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace quench::grid {

static gpu::GPUFuncOp functionOf(ImplicitLocOpBuilder &b) {
  return b.getBlock()->getParent()->getParentOfType<gpu::GPUFuncOp>();
}

Value GridCode::thread() { return b.create<gpu::ThreadIdOp>(gpu::Dimension::x); }
void GridCode::barrier() { b.create<gpu::BarrierOp>(); }

void GridCode::forPieces(Value count, function_ref<void(Value)> body) {
  Value first = b.create<gpu::BlockIdOp>(gpu::Dimension::x);
  loop(first, count, b.create<gpu::GridDimOp>(gpu::Dimension::x), body);
}

void GridCode::forPoints(Value count, function_ref<void(Value)> body) {
  Value start = multiply(b.create<gpu::BlockIdOp>(gpu::Dimension::x), index(kThreads));
  Value first = add(start, thread());
  loop(first, count, multiply(b.create<gpu::GridDimOp>(gpu::Dimension::x), index(kThreads)), body);
}

Values GridCode::sumInRuns(Value begin, Value end, Value step, int64_t length, ValueRange zeros,
                           Body body) {
  Value span = multiply(step, index(length));
  if (getConstantIntValue(end).value_or(INT64_MAX) <= getConstantIntValue(span).value_or(0))
    return loop(begin, end, step, zeros, body);
  return loop(begin, end, span, zeros, [&](Value first, ValueRange totals) {
    Values sums = loop(first, min(add(first, span), end), step, zeros, body);
    for (auto [sum, total] : llvm::zip_equal(sums, totals))
      sum = b.create<arith::AddFOp>(total, sum);
    return sums;
  });
}

Value GridCode::shared(int64_t bytes) {
  sharedBytes = bytes;
  auto module = functionOf(b)->getParentOfType<gpu::GPUModuleOp>();
  auto space = b.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup);
  auto type = MemRefType::get(0, b.getI8Type(), MemRefLayoutAttrInterface(), space);
  if (!module.lookupSymbol("quench_shared"))
    OpBuilder::atBlockBegin(module.getBody())
        .create<memref::GlobalOp>(b.getLoc(), "quench_shared", nullptr, type, nullptr, false,
                                  b.getI64IntegerAttr(1024));
  return b.create<memref::GetGlobalOp>(type, "quench_shared");
}

Value GridCode::viewed(Value shared, Type element) {
  auto bytes = cast<MemRefType>(shared.getType());
  auto type = MemRefType::get(sharedBytes * 8 / element.getIntOrFloatBitWidth(), element,
                              MemRefLayoutAttrInterface(), bytes.getMemorySpace());
  return b.create<memref::ViewOp>(type, shared, index(0), ValueRange());
}

Value GridCode::scratch(Type element) {
  gpu::GPUFuncOp function = functionOf(b);
  return b.create<memref::ViewOp>(MemRefType::get(1 << 17, element),
                                  function.getArgument(function.getNumArguments() - 1),
                                  index(runtime::kScratchCounters * 4), ValueRange());
}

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

} // namespace quench::grid
