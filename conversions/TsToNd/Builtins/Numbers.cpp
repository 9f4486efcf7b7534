// Arithmetic on Python's bools, integers and floats, by TorchScript's rules.
#include "conversions/TsToNd/Builtins/Builtins.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace quench::evaluation {
namespace {

bool anyFloat(Facts facts) {
  return llvm::any_of(facts, [](Fact fact) { return fact->is(Kind::Float); });
}

Polynomial wholeOf(Evaluator &e, Fact number) {
  if (number->is(Kind::Int))
    return number->integer;
  if (!number->value)
    return number->truth;
  return e.integers.opaque(e.builder.create<arith::ExtUIOp>(e.builder.getI64Type(), number->value),
                           {0, 1});
}

Value realOf(Evaluator &e, Fact number) {
  if (number->is(Kind::Float))
    return e.valueOf(number);
  return e.builder.createOrFold<arith::SIToFPOp>(e.builder.getF64Type(),
                                                 e.integers.emit(wholeOf(e, number)));
}

template <typename Op>
Fact onReals(Evaluator &e, Facts args) {
  if (args.size() != (Op::template hasTrait<OpTrait::OneOperand>() ? 1 : 2))
    return nullptr;
  auto operands = llvm::map_to_vector(args, [&](Fact arg) { return realOf(e, arg); });
  return e.number(e.builder.createOrFold<Op>(e.builder.getF64Type(), ValueRange(operands)));
}

template <typename RealOp, typename Whole>
Fact arithmetic(Evaluator &e, Facts args) {
  if (anyFloat(args))
    return onReals<RealOp>(e, args);
  return e.integer(Whole()(wholeOf(e, args[0]), wholeOf(e, args[1])));
}

Fact negative(Evaluator &e, Facts args) {
  return anyFloat(args) ? onReals<arith::NegFOp>(e, args) : e.integer(wholeOf(e, args[0]) * -1);
}

template <typename Op>
Fact bitwise(Evaluator &e, Facts args) {
  return e.number(e.builder.createOrFold<Op>(e.valueOf(args[0]), e.valueOf(args[1])));
}

/// As on x86, only the low six bits of the distance count.
template <typename Op>
Fact shift(Evaluator &e, Facts args) {
  return bitwise<Op>(e, {args[0], bitwise<arith::AndIOp>(e, {args[1], e.integer(63)})});
}

Fact divideWholes(Evaluator &e, Integers::Operation operation, Facts args) {
  Polynomial a = wholeOf(e, args[0]), b = wholeOf(e, args[1]);
  if (!e.require(e.compare({Comparison::Unequal, b, 0}), "ZeroDivisionError", "division by zero"))
    return e.never();
  return e.integer(e.integers.apply(operation, a, b));
}

Fact floorDivide(Evaluator &e, Facts args) {
  if (!anyFloat(args))
    return divideWholes(e, Integers::FloorDivide, args);
  return onReals<math::FloorOp>(e, onReals<arith::DivFOp>(e, args));
}

Fact remainder(Evaluator &e, Facts args) {
  if (!anyFloat(args))
    return divideWholes(e, Integers::Remainder, args);
  Fact shifted = onReals<arith::AddFOp>(e, {args[1], onReals<arith::RemFOp>(e, args)});
  return onReals<arith::RemFOp>(e, {shifted, args[1]});
}

template <Integers::Operation Which>
Fact extreme(Evaluator &e, Facts args) {
  if (!anyFloat(args))
    return e.integer(e.integers.apply(Which, wholeOf(e, args[0]), wholeOf(e, args[1])));
  Value a = realOf(e, args[0]), b = realOf(e, args[1]);
  Value first = e.builder.createOrFold<arith::CmpFOp>(
      Which == Integers::Minimum ? arith::CmpFPredicate::OLT : arith::CmpFPredicate::OGT, a, b);
  return e.number(e.builder.createOrFold<arith::SelectOp>(first, a, b));
}

template <Comparison Which, bool Swapped = false>
Fact comparison(Evaluator &e, Facts args) {
  return compareNumbers(e, Which, args[Swapped], args[!Swapped]);
}

/// What does not fit becomes the lowest integer, as on x86.
Fact toInteger(Evaluator &e, Facts args) {
  if (!anyFloat(args))
    return e.integer(wholeOf(e, args[0]));
  Fact fits = compareNumbers(e, Comparison::Less, onReals<math::AbsFOp>(e, args), e.real(0x1p63));
  auto truncate = [&] {
    return e.number(
        e.builder.createOrFold<arith::FPToSIOp>(e.builder.getI64Type(), e.valueOf(args[0])));
  };
  return e.branch(fits, truncate, [&] { return e.integer(INT64_MIN); });
}

Fact toBool(Evaluator &e, Facts args) {
  return args[0]->is(Kind::Bool) ? args[0]
                                 : compareNumbers(e, Comparison::Unequal, args[0], e.integer(0));
}

/// Integers pass unchanged, and a float's result is an integer too.
template <typename Op>
Fact rounded(Evaluator &e, Facts args) {
  return toInteger(e, anyFloat(args) ? onReals<Op>(e, args) : args[0]);
}

Fact toSingle(Evaluator &e, Facts args) {
  Fact number = e.number(realOf(e, args[0]));
  if (!number->value)
    return e.real(static_cast<float>(number->real));
  Value narrow = e.builder.create<arith::TruncFOp>(e.builder.getF32Type(), number->value);
  return e.number(e.builder.create<arith::ExtFOp>(e.builder.getF64Type(), narrow));
}

} // namespace

Fact callOnScalars(Evaluator &e, ts::OperatorCallOp op, Facts operands,
                   function_ref<Fact(Facts)> call) {
  if (llvm::any_of(operands, [](Fact operand) { return operand->isUnknown(); }))
    return call(operands);
  Fact name = e.text(op.getCallee());
  for (Fact operand : operands)
    if (Fact checked = e.callImplicit("check_scalar", {name, operand}); checked->is(Kind::Never))
      return checked;
  Fact result = call(operands);
  bool narrows = operands.size() == 1 && isa<ts::NumberType>(op.getResult(0).getType());
  return narrows && result->kind <= Kind::Union ? e.callImplicit("scalar_result", result) : result;
}

Fact compareNumbers(Evaluator &e, Comparison comparison, Fact a, Fact b) {
  if (!anyFloat({a, b}))
    return e.compare({comparison, wholeOf(e, a), wholeOf(e, b)});
  using Predicate = arith::CmpFPredicate;
  constexpr Predicate predicates[] = {Predicate::OEQ, Predicate::UNE, Predicate::OLT,
                                      Predicate::OLE};
  Value left = realOf(e, a), right = realOf(e, b);
  return e.number(
      e.builder.createOrFold<arith::CmpFOp>(predicates[static_cast<int>(comparison)], left, right));
}

ArrayRef<Builtin> numberBuiltins() {
  constexpr Receiver N = Receiver::Numbers;
  static const Builtin builtins[] = {
      {"aten::add", N, arithmetic<arith::AddFOp, std::plus<>>},
      {"aten::sub", N, arithmetic<arith::SubFOp, std::minus<>>},
      {"aten::mul", N, arithmetic<arith::MulFOp, std::multiplies<>>},
      {"aten::div", N, onReals<arith::DivFOp>},
      {"aten::floordiv", N, floorDivide},
      {"aten::remainder", N, remainder},
      {"aten::fmod", N, onReals<arith::RemFOp>},
      {"aten::neg", N, negative},
      {"prim::min", N, extreme<Integers::Minimum>},
      {"prim::max", N, extreme<Integers::Maximum>},

      {"aten::eq", N, comparison<Comparison::Equal>},
      {"aten::ne", N, comparison<Comparison::Unequal>},
      {"aten::lt", N, comparison<Comparison::Less>},
      {"aten::le", N, comparison<Comparison::LessOrEqual>},
      {"aten::gt", N, comparison<Comparison::Less, true>},
      {"aten::ge", N, comparison<Comparison::LessOrEqual, true>},

      {"aten::__not__", N, [](Evaluator &e, Facts args) { return e.negate(args[0]); }},
      {"aten::__and__", N, bitwise<arith::AndIOp>},
      {"aten::__or__", N, bitwise<arith::OrIOp>},
      {"aten::__xor__", N, bitwise<arith::XOrIOp>},
      {"aten::__lshift__", N, shift<arith::ShLIOp>},
      {"aten::__rshift__", N, shift<arith::ShRSIOp>},

      {"aten::Bool", N, toBool},
      {"aten::Int", N, toInteger},
      {"aten::Float", N, [](Evaluator &e, Facts args) { return e.number(realOf(e, args[0])); }},
      {"nd::single", N, toSingle},
      {"nd::float_bits", N,
       [](Evaluator &e, Facts args) {
         return e.number(
             e.builder.createOrFold<arith::BitcastOp>(e.builder.getI64Type(), realOf(e, args[0])));
       }},
      {"nd::make_complex", N,
       [](Evaluator &e, Facts args) { return e.make({.kind = Kind::Complex, .items = args}); }},
      {"nd::parts", Receiver::Anything,
       [](Evaluator &e, Facts args) {
         return e.tuple(args[0]->is(Kind::Complex)
                            ? args[0]->items
                            : std::vector{e.number(realOf(e, args[0])), e.real(0)});
       }},
      {"aten::floor", N, rounded<math::FloorOp>},
      {"aten::ceil", N, rounded<math::CeilOp>},
      {"aten::round", N, onReals<math::RoundEvenOp>},

      {"aten::pow", N, onReals<math::PowFOp>},
      {"aten::fabs", N, onReals<math::AbsFOp>},
      {"aten::copysign", N, onReals<math::CopySignOp>},
      {"aten::sqrt", N, onReals<math::SqrtOp>},
      {"aten::exp", N, onReals<math::ExpOp>},
      {"aten::expm1", N, onReals<math::ExpM1Op>},
      {"aten::log", N, onReals<math::LogOp>},
      {"aten::log1p", N, onReals<math::Log1pOp>},
      {"aten::log10", N, onReals<math::Log10Op>},
      {"aten::sin", N, onReals<math::SinOp>},
      {"aten::cos", N, onReals<math::CosOp>},
      {"aten::tan", N, onReals<math::TanOp>},
      {"aten::asin", N, onReals<math::AsinOp>},
      {"aten::acos", N, onReals<math::AcosOp>},
      {"aten::atan", N, onReals<math::AtanOp>},
      {"aten::atan2", N, onReals<math::Atan2Op>},
      {"aten::sinh", N, onReals<math::SinhOp>},
      {"aten::cosh", N, onReals<math::CoshOp>},
      {"aten::tanh", N, onReals<math::TanhOp>},
      {"aten::asinh", N, onReals<math::AsinhOp>},
      {"aten::acosh", N, onReals<math::AcoshOp>},
      {"aten::atanh", N, onReals<math::AtanhOp>},
      {"aten::erf", N, onReals<math::ErfOp>},
      {"aten::erfc", N, onReals<math::ErfcOp>},
  };
  return builtins;
}

} // namespace quench::evaluation
