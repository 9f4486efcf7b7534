#include "conversions/LinalgToCpu/MatmulStep.h"

#include "conversions/KernelCode/Numbers.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace quench::cpu {

using kernel::Encoding;
using kernel::Number;

MatmulStep::MatmulStep(VectorCode &code, const Cpu &cpu, const kernel::Parts &stage)
    : encoding(stage.op.getStoredEncoding()), code(code), b(code.b), cpu(cpu),
      totalType(code.vectorOf(stage.neutral.getType())), type(totalType) {
  if (encoding) {
    terms = kernel::termsPerStep(*encoding);
    perColumn = kernel::integersPerStep(*encoding);
    takesBf16 = encoding == Encoding::Bf16Factors && cpu.multipliesBf16();
    isQuantized = kernel::hasScales(*encoding);
  } else if (type.getElementType().isInteger()) {
    terms = perColumn = kernel::kBytesPerStep;
  }
  if (isQuantized)
    type = code.vectorOf(b.getI32Type());
  if (type.getElementType().isInteger())
    bytes = cpu.has(cpu.vectorBytes == 64 ? "avx512vnni" : "avxvnni") || cpu.has("i8mm")
                ? Bytes::Mixed
            : cpu.has("dotprod") ? Bytes::Signed
                                 : Bytes::Widened;
  if (isQuantized && (bytes != Bytes::Signed || encoding == Encoding::Int4))
    zeroPoint = kernel::zeroPointOf(*encoding);
}

int64_t MatmulStep::maxRows(int64_t vectors) const {
  bool isFused = bytes == Bytes::None ? cpu.hasFma() : bytes != Bytes::Widened;
  int64_t others = vectors + 1;
  if (bytes == Bytes::Widened)
    others *= 2;
  else if (hasExtraRow() || (encoding && terms > (isQuantized ? 4 : 1) && !takesBf16))
    others += vectors;
  // An engine for WebAssembly keeps some for itself.
  others += !isFused + (cpu.architecture == Cpu::Wasm ? 2 : 0);
  return (cpu.vectorRegisters - others) / vectors;
}

Value MatmulStep::load(Value flat, Value offset, int64_t count) {
  return b.create<vector::LoadOp>(VectorType::get(count, getElementTypeOrSelf(flat)), flat, offset);
}

Value MatmulStep::asLanesOf(Type element, Value vector) {
  auto from = cast<VectorType>(vector.getType());
  int64_t bits = from.getNumElements() * from.getElementTypeBitWidth();
  return b.createOrFold<vector::BitCastOp>(
      VectorType::get(bits / element.getIntOrFloatBitWidth(), element), vector);
}

/// 32 bits of the left operand, in each lane.
Value MatmulStep::word(Value flat, Value offset) {
  return code.spread(
      b.create<vector::ExtractOp>(asLanesOf(b.getI32Type(), load(flat, offset, perColumn)), 0));
}

/// Takes 128 from each unsigned byte.
Value MatmulStep::flipped(Value words) {
  return b.create<arith::XOrIOp>(words,
                                 Number{&b, words}.like(static_cast<int32_t>(0x80808080)).value);
}

static Value intrinsic(ImplicitLocOpBuilder &b, Type type, const Twine &name, ValueRange operands) {
  return b.create<LLVM::CallIntrinsicOp>(type, b.getStringAttr(name), operands).getResult(0);
}

/// Without arithmetic on subnormal numbers, which is slow on some processors.
static Number widenedHalf(Number half) {
  Number magnitude = (half & 0x7fff) << 13;
  Number normal = magnitude + (112 << 23);
  Number small = ((normal + (1 << 23)).fromBits() - 0x1p-14).bits();
  Number bits = normal.unless(magnitude < (1 << 23), small)
                    .unless(magnitude > (0x7bff << 13), magnitude | 0x7f800000);
  return (bits | ((half & 0x8000) << 16)).fromBits();
}

Value MatmulStep::loadScales(Value flat, Value offset) {
  Number bits{&b, load(flat, offset, code.lanes)};
  return (bits.as<arith::ExtUIOp>(b.getI32Type()) << 16).fromBits().value;
}

/// The floats for one term of a step.
Value MatmulStep::weight(Value stored, int64_t term) {
  if (!encoding)
    return stored;
  Type i32 = b.getI32Type(), f32 = b.getF32Type();
  Number bits{&b, terms > 1 ? asLanesOf(i32, stored) : stored};
  if (encoding == Encoding::F16)
    return cpu.convertsHalves()
               ? bits.as<arith::BitcastOp>(b.getF16Type()).as<arith::ExtFOp>(f32).value
               : widenedHalf(bits.as<arith::ExtUIOp>(i32)).value;
  return (term == 0 ? bits << 16 : bits & -0x10000).fromBits().value;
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

/// Adds all products of a step, of whose operands each lane has 32 bits. Unless all bytes are
/// signed, those on the left are unsigned.
Value MatmulStep::dot(Value sum, Value left, Value right) {
  bool isX86 = cpu.architecture == Cpu::X86;
  auto call = [&](const Twine &name, Type element) {
    return intrinsic(b, type, name, {sum, asLanesOf(element, left), asLanesOf(element, right)});
  };
  if (takesBf16)
    return call(isX86 ? "llvm.x86.avx512bf16.dpbf16ps.512" : "llvm.aarch64.neon.bfdot",
                b.getBF16Type());
  if (bytes == Bytes::Signed)
    return call("llvm.aarch64.neon.sdot", b.getI8Type());
  if (bytes == Bytes::Mixed)
    return isX86 ? call("llvm.x86.avx512.vpdpbusd." + Twine(8 * cpu.vectorBytes), b.getI32Type())
                 : call("llvm.aarch64.neon.usdot", b.getI8Type());
  Number x{&b, asLanesOf(b.getI16Type(), left)}, y{&b, asLanesOf(b.getI16Type(), right)};
  Value odd = b.create<arith::ShRUIOp>(x.value, x.like(8).value);
  sum = b.create<arith::AddIOp>(sum, pairSums((x & 0xff).value, (y << 8 >> 8).value));
  return b.create<arith::AddIOp>(sum, pairSums(odd, (y >> 8).value));
}

Values MatmulStep::start(int64_t rows, int64_t vectors) {
  return Values((rows + hasExtraRow()) * vectors,
                b.create<arith::ConstantOp>(b.getZeroAttr(totalType)));
}

/// LLVM would load later rows early, run out of registers, and spill sums. An x86 core reorders the
/// instructions by itself.
void MatmulStep::finishFirst(ArrayRef<Value> sums) {
  if (cpu.architecture != Cpu::X86)
    return;
  std::string constraints = llvm::join(SmallVector<StringRef>(sums.size(), "v"), ",");
  b.create<LLVM::InlineAsmOp>(TypeRange(), sums, "", constraints, /*has_side_effects=*/true,
                              /*is_align_stack=*/false, LLVM::TailCallKind::None, nullptr, nullptr);
}

void MatmulStep::addQuantized(MutableArrayRef<Value> sums, const Operands &at, ValueRange stored) {
  for (int64_t term = 0; term < terms; term += kernel::kBytesPerStep) {
    auto weights = llvm::map_to_vector(stored, [&](Value each) {
      Number bits{&b, asLanesOf(b.getI32Type(), each)};
      if (encoding == Encoding::Int4)
        return (bits >> term & 0x0f0f0f0f).value;
      return zeroPoint ? bits.value : flipped(bits.value);
    });
    Value *sum = sums.begin();
    for (Value row : at.rows) {
      Value factor = word(at.left, code.add(row, code.index(term)));
      for (Value each : weights) {
        *sum = dot(*sum, each, factor);
        ++sum;
      }
      finishFirst({sum - stored.size(), sum});
    }
  }
}

void MatmulStep::add(MutableArrayRef<Value> sums, const Operands &at) {
  auto stored = llvm::map_to_vector(
      at.vectors, [&](Value offset) { return load(at.right, offset, code.lanes * perColumn); });
  if (isQuantized)
    return addQuantized(sums, at, stored);
  if (takesBf16 || bytes != Bytes::None) {
    Value *sum = sums.begin();
    auto addRow = [&](Value factor) {
      for (Value weights : stored) {
        *sum = dot(*sum, factor, weights);
        ++sum;
      }
      finishFirst({sum - stored.size(), sum});
    };
    // Signed bytes are less by 128, and a last row of zeros finds what that takes from each sum.
    for (Value row : at.rows)
      addRow(hasExtraRow() ? flipped(word(at.left, row)) : word(at.left, row));
    if (hasExtraRow())
      addRow(flipped(b.create<arith::ConstantOp>(b.getZeroAttr(type))));
    return;
  }
  for (int64_t term = 0; term < terms; ++term) {
    auto weights = llvm::map_to_vector(stored, [&](Value each) { return weight(each, term); });
    Value *sum = sums.begin(), along = code.multiply(at.leftStride, code.index(term));
    for (Value row : at.rows) {
      Value factor = code.spread(b.create<memref::LoadOp>(at.left, code.add(row, along)));
      for (Value each : weights) {
        *sum = b.create<vector::FMAOp>(factor, each, *sum);
        ++sum;
      }
      finishFirst({sum - stored.size(), sum});
    }
  }
}

Values MatmulStep::finished(ValueRange sums, int64_t vectors) {
  if (!hasExtraRow())
    return sums;
  Values results = sums.drop_back(vectors);
  for (auto [number, sum] : llvm::enumerate(results))
    sum = b.create<arith::SubIOp>(sum, sums.take_back(vectors)[number % vectors]);
  return results;
}

} // namespace quench::cpu
