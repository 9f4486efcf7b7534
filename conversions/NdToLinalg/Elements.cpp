#include "conversions/NdToLinalg/Elements.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::arith;

namespace quench::lowering {

using nd::Function;
using nd::Reduction;

static bool isNarrowFloat(Type element) { return element.isF16() || element.isBF16(); }
static bool isSigned(Type element) { return element.isSignlessInteger() && !element.isInteger(1); }

static Type workingType(Type element) {
  if (auto pair = dyn_cast<ComplexType>(element))
    return IntegerType::get(element.getContext(),
                            2 * pair.getElementType().getIntOrFloatBitWidth());
  if (element.isInteger())
    return IntegerType::get(element.getContext(), element.getIntOrFloatBitWidth());
  return isNarrowFloat(element) ? Float32Type::get(element.getContext()) : element;
}

Value Elements::whole(Type type, int64_t number) {
  APInt bits(type.getIntOrFloatBitWidth(), number, /*isSigned=*/true, /*implicitTrunc=*/true);
  return b.create<arith::ConstantOp>(b.getIntegerAttr(type, bits));
}

Value Elements::real(Type type, double number) {
  return b.create<arith::ConstantOp>(b.getFloatAttr(type, number));
}

Type Elements::storedType(Type element) const {
  if (storage != Upstream && (element.isInteger(1) || isNarrowFloat(element)))
    return b.getIntegerType(element.isInteger(1) ? 8 : 16);
  return element.isFloat() ? element : workingType(element);
}

Value Elements::decodeHalf(Value bits) {
  Type i32 = b.getI32Type(), f32 = b.getF32Type();
  Value magnitude = b.create<ShLIOp>(b.create<AndIOp>(bits, whole(i32, 0x7fff)), whole(i32, 13));
  // The product corrects the exponent's bias, and normalises what was subnormal.
  Value finite = b.create<MulFOp>(b.create<BitcastOp>(f32, magnitude), real(f32, 0x1p112));
  Value result = b.create<SelectOp>(
      b.create<CmpIOp>(CmpIPredicate::uge, magnitude, whole(i32, 0x7c00 << 13)),
      b.create<OrIOp>(magnitude, whole(i32, 0x7f800000)), b.create<BitcastOp>(i32, finite));
  Value sign = b.create<ShLIOp>(b.create<AndIOp>(bits, whole(i32, 0x8000)), whole(i32, 16));
  return b.create<OrIOp>(result, sign);
}

/// Drops the low bits of a positive number, and rounds to the nearest, or else the even, result.
static Value roundOff(ImplicitLocOpBuilder &b, Value bits, int count) {
  auto constant = [&](int64_t number) -> Value { return b.create<ConstantIntOp>(number, 32); };
  Value odd = b.create<AndIOp>(b.create<ShRUIOp>(bits, constant(count)), constant(1));
  Value bias = b.create<AddIOp>(odd, constant((1 << (count - 1)) - 1));
  return b.create<ShRUIOp>(b.create<AddIOp>(bits, bias), constant(count));
}

Value Elements::encodeHalf(Value value) {
  Type i32 = b.getI32Type(), f32 = b.getF32Type();
  Value magnitude = b.create<math::AbsFOp>(value);
  Value rebiased = b.create<SubIOp>(b.create<BitcastOp>(i32, magnitude), whole(i32, 112 << 23));
  Value normal = b.create<MinUIOp>(roundOff(b, rebiased, 13), whole(i32, 0x7c00));
  // Beside 0.5, the last bit of an f32 is worth what a subnormal half's is.
  Value aligned = b.create<BitcastOp>(i32, b.create<AddFOp>(magnitude, real(f32, 0.5)));
  Value result =
      b.create<SelectOp>(b.create<CmpFOp>(CmpFPredicate::OLT, magnitude, real(f32, 0x1p-14)),
                         b.create<SubIOp>(aligned, whole(i32, 0x3f000000)), normal);
  result = b.create<SelectOp>(b.create<CmpFOp>(CmpFPredicate::UNO, value, value),
                              whole(i32, 0x7e00), result);
  Value top = b.create<ShRUIOp>(b.create<BitcastOp>(i32, value), whole(i32, 16));
  return b.create<OrIOp>(result, b.create<AndIOp>(top, whole(i32, 0x8000)));
}

Value Elements::encodeBFloat(Value value) {
  return b.create<SelectOp>(b.create<CmpFOp>(CmpFPredicate::UNO, value, value),
                            whole(b.getI32Type(), 0x7fc0),
                            roundOff(b, b.create<BitcastOp>(b.getI32Type(), value), 16));
}

Value Elements::decode(Value stored, Type element) {
  if (stored.getType() == workingType(element))
    return stored;
  if (element.isInteger(1))
    return b.create<CmpIOp>(CmpIPredicate::ne, stored, whole(stored.getType(), 0));
  if (storage == Upstream)
    return b.create<ExtFOp>(b.getF32Type(), stored);
  if (storage != Portable && element.isF16())
    return resize(b.create<BitcastOp>(element, stored), b.getF32Type(), false);
  Value bits = b.create<ExtUIOp>(b.getI32Type(), stored);
  bits = element.isF16() ? decodeHalf(bits) : b.create<ShLIOp>(bits, whole(bits.getType(), 16));
  return b.create<BitcastOp>(b.getF32Type(), bits);
}

Value Elements::encode(Value value, Type element) {
  Type type = storedType(element);
  if (value.getType() == type)
    return value;
  if (element.isInteger(1))
    return b.create<ExtUIOp>(type, value);
  if (storage == Upstream)
    return b.create<TruncFOp>(type, value);
  if (storage == OnGpu || (storage == WithHalves && element.isF16()))
    return b.create<BitcastOp>(type, b.create<TruncFOp>(element, value));
  return b.create<TruncIOp>(type, element.isF16() ? encodeHalf(value) : encodeBFloat(value));
}

Value Elements::rounded(Value value, Type element) {
  return isNarrowFloat(element) ? decode(encode(value, element), element) : value;
}

Value Elements::resize(Value value, Type type, bool isSigned) {
  if (value.getType() == type)
    return value;
  bool widens = type.getIntOrFloatBitWidth() > value.getType().getIntOrFloatBitWidth();
  if (type.isFloat())
    return widens ? b.createOrFold<ExtFOp>(type, value) : b.createOrFold<TruncFOp>(type, value);
  if (!widens)
    return b.createOrFold<TruncIOp>(type, value);
  return isSigned ? b.createOrFold<ExtSIOp>(type, value) : b.createOrFold<ExtUIOp>(type, value);
}

Value Elements::part(Value value, Type element, bool imaginary) {
  Type type = cast<ComplexType>(element).getElementType();
  unsigned width = type.getIntOrFloatBitWidth();
  if (imaginary)
    value = b.create<ShRUIOp>(value, whole(value.getType(), width));
  return b.create<BitcastOp>(type, b.create<TruncIOp>(b.getIntegerType(width), value));
}

Value Elements::fromParts(Value x, Value y) {
  unsigned width = x.getType().getIntOrFloatBitWidth();
  Type both = b.getIntegerType(2 * width);
  auto bits = [&](Value value) -> Value {
    return b.create<ExtUIOp>(both, b.create<BitcastOp>(b.getIntegerType(width), value));
  };
  return b.create<OrIOp>(bits(x), b.create<ShLIOp>(bits(y), whole(both, width)));
}

Value Elements::convertComplex(Value value, Type from, Type to) {
  auto partOf = [](Type element) {
    auto pair = dyn_cast<ComplexType>(element);
    return pair ? pair.getElementType() : element;
  };
  auto converted = [&](bool imaginary) {
    if (!isa<ComplexType>(from))
      return imaginary ? real(partOf(to), 0) : convert(value, from, partOf(to));
    return convert(part(value, from, imaginary), partOf(from), partOf(to));
  };
  if (isa<ComplexType>(to))
    return fromParts(converted(false), converted(true));
  return to.isInteger(1) ? b.create<OrIOp>(converted(false), converted(true)) : converted(false);
}

/// Gives x from `x > bound ? x : bound` and its like, where the bound is a small constant.
static Value beforeBound(Value value, CmpFPredicate predicate) {
  auto choice = value ? value.getDefiningOp<SelectOp>() : nullptr;
  auto test = choice ? choice.getCondition().getDefiningOp<CmpFOp>() : nullptr;
  APFloat bound(0.0), other(0.0);
  bool matches = test && test.getPredicate() == predicate &&
                 test.getLhs() == choice.getTrueValue() &&
                 matchPattern(test.getRhs(), m_ConstantFloat(&bound)) &&
                 matchPattern(choice.getFalseValue(), m_ConstantFloat(&other));
  return matches && bound == other && std::abs(bound.convertToDouble()) < 0x1p30 ? test.getLhs()
                                                                                 : nullptr;
}

Value Elements::convert(Value value, Type from, Type to) {
  if (from == to)
    return value;
  if (isa<ComplexType>(from) || isa<ComplexType>(to))
    return convertComplex(value, from, to);
  Type source = value.getType(), target = workingType(to);
  if (to.isInteger(1))
    return from.isFloat() ? b.createOrFold<CmpFOp>(CmpFPredicate::UNE, value, real(source, 0))
                          : b.createOrFold<CmpIOp>(CmpIPredicate::ne, value, whole(source, 0));
  if (from.isFloat() == to.isFloat())
    return rounded(resize(value, target, isSigned(from)), to);
  if (to.isFloat())
    return rounded(isSigned(from) ? b.createOrFold<SIToFPOp>(target, value)
                                  : b.createOrFold<UIToFPOp>(target, value),
                   to);
  // What does not fit becomes the lowest integer, as on x86, and not LLVM's poison.
  int width = to.isInteger(64) ? 64 : 32;
  Type wide = b.getIntegerType(width);
  if (beforeBound(beforeBound(value, CmpFPredicate::OGT), CmpFPredicate::OLT))
    return resize(b.create<FPToSIOp>(wide, value), target, true);
  Value fits = b.create<CmpFOp>(CmpFPredicate::OLT, b.create<math::AbsFOp>(value),
                                real(source, std::ldexp(1, width - 1)));
  Value lowest = whole(wide, llvm::minIntN(width));
  return resize(b.create<SelectOp>(fits, b.create<FPToSIOp>(wide, value), lowest), target, true);
}

Value Elements::applyToReals(Function function, Value x, Value y) {
  // A NaN in either operand survives.
  auto pick = [&](CmpFPredicate predicate) -> Value {
    Value better = b.create<SelectOp>(b.create<CmpFOp>(predicate, y, x), y, x);
    return b.createOrFold<SelectOp>(b.createOrFold<CmpFOp>(CmpFPredicate::UNO, y, y), y, better);
  };
  // clang-format off
  switch (function) {
  case Function::Add: return b.create<AddFOp>(x, y);
  case Function::Sub: return b.create<SubFOp>(x, y);
  case Function::Mul: return b.create<MulFOp>(x, y);
  case Function::Div: return b.create<DivFOp>(x, y);
  case Function::Rem: return b.create<RemFOp>(x, y);
  case Function::Pow: return b.create<math::PowFOp>(x, y);
  case Function::Max: return pick(CmpFPredicate::OGT);
  case Function::Min: return pick(CmpFPredicate::OLT);
  case Function::Atan2: return b.create<math::Atan2Op>(x, y);
  case Function::Copysign: return b.create<math::CopySignOp>(x, y);
  case Function::Eq: return b.create<CmpFOp>(CmpFPredicate::OEQ, x, y);
  case Function::Ne: return b.create<CmpFOp>(CmpFPredicate::UNE, x, y);
  case Function::Lt: return b.create<CmpFOp>(CmpFPredicate::OLT, x, y);
  case Function::Le: return b.create<CmpFOp>(CmpFPredicate::OLE, x, y);
  case Function::Gt: return b.create<CmpFOp>(CmpFPredicate::OGT, x, y);
  case Function::Ge: return b.create<CmpFOp>(CmpFPredicate::OGE, x, y);
  case Function::Neg: return b.create<NegFOp>(x);
  case Function::Abs: return b.create<math::AbsFOp>(x);
  case Function::Floor: return b.create<math::FloorOp>(x);
  case Function::Ceil: return b.create<math::CeilOp>(x);
  case Function::Trunc: return b.create<math::TruncOp>(x);
  case Function::Round: return b.create<math::RoundEvenOp>(x);
  case Function::Sqrt: return b.create<math::SqrtOp>(x);
  case Function::Exp: return b.create<math::ExpOp>(x);
  case Function::Expm1: return b.create<math::ExpM1Op>(x);
  case Function::Log: return b.create<math::LogOp>(x);
  case Function::Log1p: return b.create<math::Log1pOp>(x);
  case Function::Log2: return b.create<math::Log2Op>(x);
  case Function::Log10: return b.create<math::Log10Op>(x);
  case Function::Tanh: return b.create<math::TanhOp>(x);
  case Function::Erf: return b.create<math::ErfOp>(x);
  case Function::Sin: return b.create<math::SinOp>(x);
  case Function::Cos: return b.create<math::CosOp>(x);
  case Function::Tan: return b.create<math::TanOp>(x);
  case Function::Asin: return b.create<math::AsinOp>(x);
  case Function::Acos: return b.create<math::AcosOp>(x);
  case Function::Atan: return b.create<math::AtanOp>(x);
  case Function::Sinh: return b.create<math::SinhOp>(x);
  case Function::Cosh: return b.create<math::CoshOp>(x);
  default: llvm_unreachable("the verifier admits no other function of floats");
  }
  // clang-format on
}

Value Elements::applyToWholes(Function function, Value x, Value y, bool isSigned) {
  Type type = x.getType();
  auto is = [&](Value value, int64_t number) -> Value {
    return b.create<CmpIOp>(CmpIPredicate::eq, value, whole(type, number));
  };
  auto compare = [&](CmpIPredicate withSign, CmpIPredicate without) -> Value {
    return b.create<CmpIOp>(isSigned ? withSign : without, x, y);
  };
  auto negated = [&]() -> Value { return b.create<SubIOp>(whole(type, 0), x); };
  // Lanes past the end of a vector divide too, so no divisor may trap.
  auto quotient = [&]() -> Value {
    Value divisor = b.create<SelectOp>(is(y, 0), whole(type, 1), y);
    if (!isSigned)
      return b.create<DivUIOp>(x, divisor);
    divisor = b.create<SelectOp>(is(y, -1), whole(type, 1), divisor);
    return b.create<SelectOp>(is(y, -1), negated(), b.create<DivSIOp>(x, divisor));
  };
  Value widest = whole(type, type.getIntOrFloatBitWidth() - 1);
  auto orZero = [&](Value shifted) -> Value {
    return b.create<SelectOp>(b.create<CmpIOp>(CmpIPredicate::ule, y, widest), shifted,
                              whole(type, 0));
  };
  // clang-format off
  switch (function) {
  case Function::Add: return type.isInteger(1) ? b.createOrFold<OrIOp>(x, y) : b.create<AddIOp>(x, y);
  case Function::Sub: return b.create<SubIOp>(x, y);
  case Function::Mul: return b.create<MulIOp>(x, y);
  case Function::Div: return quotient();
  case Function::Rem: return b.create<SubIOp>(x, b.create<MulIOp>(quotient(), y));
  case Function::Max: return b.create<SelectOp>(compare(CmpIPredicate::sgt, CmpIPredicate::ugt), x, y);
  case Function::Min: return b.create<SelectOp>(compare(CmpIPredicate::slt, CmpIPredicate::ult), x, y);
  case Function::And: return b.create<AndIOp>(x, y);
  case Function::Or: return b.create<OrIOp>(x, y);
  case Function::Xor: return b.create<XOrIOp>(x, y);
  case Function::Shl: return orZero(b.create<ShLIOp>(x, y));
  case Function::Shr: return isSigned ? b.create<ShRSIOp>(x, b.create<MinUIOp>(y, widest))
                                      : orZero(b.create<ShRUIOp>(x, y));
  case Function::Eq: return compare(CmpIPredicate::eq, CmpIPredicate::eq);
  case Function::Ne: return compare(CmpIPredicate::ne, CmpIPredicate::ne);
  case Function::Lt: return compare(CmpIPredicate::slt, CmpIPredicate::ult);
  case Function::Le: return compare(CmpIPredicate::sle, CmpIPredicate::ule);
  case Function::Gt: return compare(CmpIPredicate::sgt, CmpIPredicate::ugt);
  case Function::Ge: return compare(CmpIPredicate::sge, CmpIPredicate::uge);
  case Function::Neg: return negated();
  case Function::Abs: return isSigned ? b.create<MaxSIOp>(x, negated()) : x;
  default: llvm_unreachable("the verifier admits no other function of integers");
  }
  // clang-format on
}

Value Elements::apply(Function function, ValueRange operands, Type input, Type result) {
  if (function == Function::Cast || function == Function::Like)
    return convert(operands.back(), input, result);
  if (function == Function::Select)
    return b.create<SelectOp>(operands[0], operands[1], operands[2]);
  if (function == Function::Real || function == Function::Imag)
    return part(operands[0], input, function == Function::Imag);
  if (function == Function::Complex)
    return fromParts(operands[0], operands[1]);
  if (function == Function::Fma)
    return b.create<math::FmaOp>(operands[0], operands[1], operands[2]);
  if (input.isFloat())
    return rounded(applyToReals(function, operands.front(), operands.back()), result);
  return applyToWholes(function, operands.front(), operands.back(), isSigned(input));
}

TypedAttr Elements::neutral(Reduction reduction, Type element) {
  Type type = storedType(element);
  bool isMax = reduction == Reduction::Max;
  if (reduction == Reduction::Sum || reduction == Reduction::Product)
    return reduction == Reduction::Sum ? b.getZeroAttr(type) : b.getOneAttr(type);
  if (type.isFloat())
    return b.getFloatAttr(type, isMax ? -INFINITY : INFINITY);
  unsigned width = element.getIntOrFloatBitWidth();
  if (isSigned(element))
    return b.getIntegerAttr(type, isMax ? llvm::minIntN(width) : llvm::maxIntN(width));
  return b.getIntegerAttr(type,
                          APInt(type.getIntOrFloatBitWidth(), isMax ? 0 : llvm::maxUIntN(width)));
}

Value Elements::combine(Reduction reduction, Value sum, Value next, Type element) {
  using Kind = AtomicRMWKind;
  constexpr Kind kinds[][3] = {{Kind::addf, Kind::addi, Kind::addi},
                               {Kind::mulf, Kind::muli, Kind::muli},
                               {Kind::maximumf, Kind::maxs, Kind::maxu},
                               {Kind::minimumf, Kind::mins, Kind::minu}};
  Kind kind = kinds[static_cast<int>(reduction)][element.isFloat() ? 0 : isSigned(element) ? 1 : 2];
  return getReductionOp(kind, b, b.getLoc(), sum, next);
}

} // namespace quench::lowering
