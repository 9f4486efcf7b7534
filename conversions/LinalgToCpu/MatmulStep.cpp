#include "conversions/LinalgToCpu/MatmulStep.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace quench::cpu {

static bool hasVnni(const Cpu &cpu) {
  return cpu.has(cpu.vectorBytes == 64 ? "avx512vnni" : "avxvnni");
}

MatmulStep::MatmulStep(VectorCode &code, const Cpu &cpu, Type sum)
    : termsPerLane(sum.isInteger() ? 4 : 1), code(code), b(code.b), cpu(cpu),
      type(code.vectorOf(sum)), widens(termsPerLane > 1 && !hasVnni(cpu)) {}

int64_t MatmulStep::registersFor(int64_t vectors) const {
  bool isFused = termsPerLane > 1 ? !widens : cpu.hasFma();
  // An engine for WebAssembly keeps some for itself.
  return (vectors + 1) * (widens ? 2 : 1) + !isFused + (cpu.architecture == Cpu::Wasm ? 2 : 0);
}

Value MatmulStep::words(Value flat, Value offset, int64_t count) {
  Value bytes =
      b.create<vector::LoadOp>(VectorType::get(count * termsPerLane, b.getI8Type()), flat, offset);
  return b.create<vector::BitCastOp>(VectorType::get(count, b.getI32Type()), bytes);
}

Value MatmulStep::halves(Value words) {
  return b.create<vector::BitCastOp>(VectorType::get(2 * code.lanes, b.getI16Type()), words);
}

static Value filled(ImplicitLocOpBuilder &b, Value like, int16_t number) {
  return b.create<arith::ConstantOp>(
      DenseElementsAttr::get(cast<VectorType>(like.getType()), number));
}

Values MatmulStep::factor(Value flat, Value offset) {
  if (termsPerLane == 1)
    return {code.spread(b.create<memref::LoadOp>(flat, offset))};
  Value all = code.spread(b.create<vector::ExtractOp>(words(flat, offset, 1), 0));
  if (!widens)
    return {all};
  all = halves(all);
  return {b.create<arith::AndIOp>(all, filled(b, all, 0xff)),
          b.create<arith::ShRUIOp>(all, filled(b, all, 8))};
}

Values MatmulStep::weights(Value flat, Value offset) {
  if (termsPerLane == 1)
    return {b.create<vector::LoadOp>(type, flat, offset)};
  Value all = words(flat, offset, code.lanes);
  if (!widens)
    return {all};
  all = halves(all);
  Value eight = filled(b, all, 8);
  return {b.create<arith::ShRSIOp>(b.create<arith::ShLIOp>(all, eight), eight),
          b.create<arith::ShRSIOp>(all, eight)};
}

static Value intrinsic(ImplicitLocOpBuilder &b, Type type, const Twine &name, ValueRange operands) {
  return b.create<LLVM::CallIntrinsicOp>(type, b.getStringAttr(name), operands).getResult(0);
}

/// The sums of neighbouring products of 16-bit integers.
Value MatmulStep::pairSums(Value x, Value y) {
  if (cpu.architecture == Cpu::Wasm)
    return intrinsic(b, type, "llvm.wasm.dot", {x, y});
  if (cpu.architecture == Cpu::X86 && (cpu.vectorBytes != 32 || cpu.has("avx2")))
    return intrinsic(b, type,
                     cpu.vectorBytes == 64   ? "llvm.x86.avx512.pmaddw.d.512"
                     : cpu.vectorBytes == 32 ? "llvm.x86.avx2.pmadd.wd"
                                             : "llvm.x86.sse2.pmadd.wd",
                     {x, y});
  // The product of two bytes fits 16 bits.
  Value products = b.create<arith::MulIOp>(x, y);
  auto everyOther = [&](int64_t first) -> Value {
    auto offsets =
        llvm::map_to_vector(llvm::seq(code.lanes), [&](int64_t lane) { return 2 * lane + first; });
    return b.create<arith::ExtSIOp>(type, b.create<vector::ShuffleOp>(products, products, offsets));
  };
  return b.create<arith::AddIOp>(everyOther(0), everyOther(1));
}

Value MatmulStep::added(Value sum, const Values &factor, const Values &weights) {
  if (termsPerLane == 1)
    return b.create<vector::FMAOp>(factor[0], weights[0], sum);
  if (!widens)
    return intrinsic(b, type, "llvm.x86.avx512.vpdpbusd." + Twine(8 * cpu.vectorBytes),
                     {sum, factor[0], weights[0]});
  for (auto [x, y] : llvm::zip_equal(factor, weights))
    sum = b.create<arith::AddIOp>(sum, pairSums(x, y));
  return sum;
}

} // namespace quench::cpu
