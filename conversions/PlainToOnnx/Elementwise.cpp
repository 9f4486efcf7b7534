#include "conversions/PlainToOnnx/Elementwise.h"

#include <numbers>

using namespace mlir;

namespace quench::onnx_exit {
namespace {

using nd::Function;

/// A wire with operators, so that a formula reads as one.
struct Term {
  GraphBuilder &g;
  Wire wire;

  Term operator()(StringRef type) const { return {g, g.op(type, wire)}; }
  Term with(StringRef type, Term other, Type element = {}) const {
    return {g, g.op(type, {wire, other.wire}, {}, element)};
  }
  Term number(double value) const { return {g, g.number(value, wire->element)}; }
  Term as(Type element) const { return {g, g.cast(wire, element)}; }
  Term test(StringRef type, Term other) const { return with(type, other, g.getI1Type()); }

  // clang-format off
  Term operator+(Term y) const { return with("Add", y); }
  Term operator-(Term y) const { return with("Sub", y); }
  Term operator*(Term y) const { return with("Mul", y); }
  Term operator/(Term y) const { return with("Div", y); }
  Term operator<(Term y) const { return test("Less", y); }
  Term operator==(Term y) const { return test("Equal", y); }
  Term operator+(double y) const { return *this + number(y); }
  Term operator-(double y) const { return *this - number(y); }
  Term operator*(double y) const { return *this * number(y); }
  Term operator/(double y) const { return *this / number(y); }
  Term operator<(double y) const { return *this < number(y); }
  Term operator==(double y) const { return *this == number(y); }
  Term operator&(Term y) const { return with("And", y); }
  Term operator|(Term y) const { return with("Or", y); }
  Term operator!() const { return (*this)("Not"); }
  // clang-format on
};

Term where(Term condition, Term a, Term b) {
  return {a.g, a.g.op("Where", {condition.wire, a.wire, b.wire}, {}, a.wire->element)};
}

Term hasSign(Term x) { return (x < 0) | (x.number(1) / x < 0); }
Term copysign(Term x, Term y) { return x("Abs") * where(hasSign(y), x.number(-1), x.number(1)); }

/// Both correct the rounding of 1 + x by the ratio that it has changed.
Term log1p(Term x) {
  Term u = x + 1;
  return where(u == 1, x, where(x < 1, u("Log") * (x / (u - 1)), u("Log")));
}
Term expm1(Term x) {
  Term u = x("Exp");
  return where(u == 1, x, where(x("Abs") < 1, (u - 1) * (x / u("Log")), u - 1));
}

// ONNX Runtime has the functions from here on only for f32.

Term cosine(Term x) {
  if (!x.wire->element.isF64())
    return x("Cos");
  Term half = (x * 0.5)("Sin");
  return x.number(1) - half * half * 2;
}

/// The tangent of the error of an estimate in f32 is that error.
Term arctangent(Term x) {
  if (!x.wire->element.isF64())
    return x("Atan");
  x.wire = x.with("Min", x.number(1e300)).with("Max", x.number(-1e300)).wire;
  Term y = x.as(x.g.getF32Type())("Atan").as(x.wire->element), sin = y("Sin"), cos = cosine(y);
  return y + (x * cos - sin) / (cos + x * sin);
}

/// By the series of erf(x) exp(x^2), whose terms are all positive.
Term errorFunction(Term x) {
  constexpr int kTerms = 100;
  x.wire = x.with("Min", x.number(6)).with("Max", x.number(-6)).wire;
  Term square = x * x, sum = x.number(1);
  for (int n = kTerms; n > 0; --n)
    sum.wire = (sum * square * (2.0 / (2 * n + 1)) + 1).wire;
  return x * sum * square("Neg")("Exp") * (2 * std::numbers::inv_sqrtpi);
}

Term applyInF64(Function function, Term x) {
  Term one = x.number(1);
  // clang-format off
  switch (function) {
  case Function::Tan: return x("Sin") / cosine(x);
  case Function::Asin: return arctangent(x / ((one - x) * (one + x))("Sqrt"));
  case Function::Acos: return arctangent(((one - x) / (one + x))("Sqrt")) * 2;
  case Function::Sinh: return (expm1(x) - expm1(x("Neg"))) * 0.5;
  default: return (x("Exp") + x("Neg")("Exp")) * 0.5;
  }
  // clang-format on
}

Term arctangent(Term y, Term x) {
  Term rise = y("Abs"), run = x("Abs");
  Term angle = arctangent(where(rise == run, rise("Sign"), rise / run));
  return copysign(where(hasSign(x), x.number(std::numbers::pi) - angle, angle), y);
}

/// For a function that ONNX has under nd's name.
std::string nameOf(Function function) {
  std::string name = nd::stringifyFunction(function).str();
  name[0] = llvm::toUpper(name[0]);
  return name;
}

Term applyToReals(Function function, Term x, Term y) {
  switch (function) {
  case Function::Rem:
    return {x.g, x.g.op("Mod", {x.wire, y.wire}, {{"fmod", x.g.option(1)}})};
  case Function::Max:
    return y.wire == x.number(0).wire ? x("Relu") : x.with("Max", y);
  case Function::Add:
  case Function::Sub:
  case Function::Mul:
  case Function::Div:
  case Function::Pow:
  case Function::Min:
    return x.with(nameOf(function), y);
  case Function::Atan2:
    return arctangent(x, y);
  case Function::Copysign:
    return copysign(x, y);
  case Function::Trunc:
    return copysign(x("Abs")("Floor"), x);
  case Function::Expm1:
    return expm1(x);
  case Function::Log1p:
    return log1p(x);
  case Function::Log2:
  case Function::Log10: {
    // A power of the base must give a whole number, as models take the floor of it.
    double base = function == Function::Log2 ? 2 : 10;
    Term estimate = x("Log") / std::log(base), whole = estimate("Round");
    return where(x.number(base).with("Pow", whole) == x, whole, estimate);
  }
  case Function::Cos:
    return cosine(x);
  case Function::Atan:
    return arctangent(x);
  case Function::Erf: // ONNX Runtime's gives 1 for NaN.
    return x.wire->element.isF64() ? errorFunction(x) : where(x == x, x("Erf"), x);
  default:
    return x.wire->element.isF64() && function >= Function::Tan ? applyInF64(function, x)
                                                                : x(nameOf(function));
  }
}

/// ONNX shifts only unsigned integers, and leaves a shift by their width open.
Term shifted(Function function, Term x, Term count, unsigned width) {
  GraphBuilder &g = x.g;
  Type bits = g.getIntegerType(64, /*isSigned=*/false), element = x.wire->element;
  Term fits = !(count < 0) & (count < width), zero = x.number(0);
  auto shift = [&](Term value, StringRef direction) {
    Term moved{g, g.op("BitShift", {value.as(bits).wire, where(fits, count, zero).as(bits).wire},
                       {{"direction", g.getStringAttr(direction)}})};
    return where(fits, moved.as(element), zero);
  };
  if (function == Function::Shl)
    return shift(x, "LEFT");
  Term sign = where(x < 0, x.number(-1), zero);
  return shift(x.with("BitwiseXor", sign), "RIGHT").with("BitwiseXor", sign);
}

Term applyToWholes(Function function, Term x, Term y, unsigned width) {
  // No divisor may trap.
  auto quotient = [&] {
    if (y.wire->integer().value_or(0) > 0)
      return x / y;
    Term isOdd = (y == 0) | (y == -1);
    return where(isOdd, x * y, x / where(isOdd, x.number(1), y));
  };
  std::optional<int64_t> count = y.wire->integer();
  Term power{x.g, x.g.integer(int64_t(1) << (count.value_or(0) & 63))};
  bool isPower = count >= 0 && count < 63;
  switch (function) {
  case Function::Div:
    return quotient();
  case Function::Rem:
    return x - quotient() * y;
  case Function::And:
  case Function::Or:
  case Function::Xor:
    return x.with("Bitwise" + nameOf(function), y);
  case Function::Shl:
    return isPower ? x * power : shifted(function, x, y, width);
  case Function::Shr:
    return isPower ? (x - x.with("Mod", power)) / power : shifted(function, x, y, width);
  case Function::Neg:
  case Function::Abs:
    return x(nameOf(function));
  case Function::Max:
  case Function::Min:
    if (!isNarrow(x.wire) || !isNarrow(y.wire))
      return function == Function::Max ? where(x < y, y, x) : where(y < x, y, x);
    [[fallthrough]];
  default:
    return x.with(nameOf(function), y);
  }
}

Term compare(Function function, Term x, Term y) {
  constexpr StringLiteral names[] = {"Equal",       "Equal",   "Less",
                                     "LessOrEqual", "Greater", "GreaterOrEqual"};
  if (function == Function::Ne && x.wire == y.wire && x.wire->element.isFloat())
    return {x.g, x.g.op("IsNaN", x.wire, {}, x.g.getI1Type())};
  Term result = x.test(names[static_cast<int>(function) - static_cast<int>(Function::Eq)], y);
  return function == Function::Ne ? !result : result;
}

/// Of a float's bits: the fraction's, the exponent's bias, and all ones in the exponent.
struct Format {
  explicit Format(Type type)
      : width(static_cast<int>(cast<FloatType>(type).getFPMantissaWidth()) - 1),
        bias((1 << (type.getIntOrFloatBitWidth() - width - 2)) - 1),
        sign(llvm::minIntN(type.getIntOrFloatBitWidth())), unit(int64_t(1) << width) {}
  int width, bias;
  int64_t sign, unit;
};

/// Every NaN gives the usual one.
Term bitsOf(Term value) {
  GraphBuilder &g = value.g;
  Format format(value.wire->element);
  auto whole = [&](int64_t number) { return Term{g, g.integer(number)}; };
  Term x = value.as(g.getF64Type()), size = x("Abs");
  auto power = [&](Term exponent) { return x.number(2).with("Pow", exponent); };
  Term nearest = (size("Log") / std::numbers::ln2)("Round");
  Term exponent = where(size < power(nearest), nearest - 1, nearest)
                      .with("Max", x.number(1 - format.bias))
                      .with("Min", x.number(format.bias));
  // The leading 1 of a normal number carries into the exponent.
  Term finite = (exponent + (format.bias - 1)).as(g.getI64Type()) * whole(format.unit) +
                (size / power(exponent) * static_cast<double>(format.unit)).as(g.getI64Type());
  int64_t infinity = (2 * format.bias + 1) * format.unit;
  return where(size < INFINITY, finite,
               where(size == INFINITY, whole(infinity), whole(infinity + format.unit / 2))) +
         where(hasSign(x), whole(format.sign), whole(0));
}

Term fromBits(Term given, Type element) {
  GraphBuilder &g = given.g;
  Format format(element);
  Term bits = given.as(g.getI64Type()), unit{g, g.integer(format.unit)};
  Term size = bits.with("BitwiseAnd", {g, g.integer(~format.sign)});
  Term exponent = (size / unit).as(g.getF64Type());
  Term fraction = size.with("Mod", unit).as(g.getF64Type()) / static_cast<double>(format.unit);
  Term finite =
      where(exponent == 0, fraction, fraction + 1) *
      exponent.number(2).with("Pow", exponent.with("Max", exponent.number(1)) - format.bias);
  Term value =
      where((exponent == 2 * format.bias + 1) & !(fraction == 0), finite.number(NAN), finite);
  return (value * where(bits < 0, value.number(-1), value.number(1))).as(element);
}

} // namespace

bool isNarrow(Wire x, int depth) {
  if (!x->element.isInteger(64))
    return true;
  if (std::optional<int64_t> known = x->integer())
    return llvm::isInt<24>(*known);
  Node *node = x->producer;
  if (!node || depth == 0)
    return false;
  auto isOneOf = [&](std::initializer_list<StringRef> types) {
    return llvm::is_contained(types, node->type);
  };
  if (isOneOf({"Range", "Shape"}))
    return true;
  if (node->type == "Cast") // Two int32 may well add up to more.
    return node->inputs[0]->element.isInteger(1);
  if (isOneOf({"Squeeze", "Unsqueeze", "Transpose", "Expand", "Reshape", "Neg", "Div"}))
    return isNarrow(node->inputs[0], depth - 1);
  return isOneOf({"Where", "Add", "Sub", "Max", "Min"}) &&
         llvm::all_of(node->inputs, [&](Wire input) { return isNarrow(input, depth - 1); });
}

Wire reinterpret(GraphBuilder &g, Wire x, Type element) {
  if (x->element == element)
    return x;
  if (x->element.isFloat())
    x = bitsOf({g, x}).wire;
  return element.isFloat() ? fromBits({g, x}, element).wire : g.cast(x, element);
}

Type workingType(Type element) {
  Builder b(element.getContext());
  if (element.isFloat())
    return element.isF64() ? element : b.getF32Type();
  return element.isInteger(64) ? element : b.getI32Type();
}

Wire convert(GraphBuilder &g, Wire x, Type element) {
  // A narrow integer takes the low bits of a wide one, and a 16-bit float is rounded from f32.
  if (x->element != element && !element.isInteger(1) && (x->element.isFloat() || element.isFloat()))
    x = g.cast(x, workingType(element));
  return g.cast(x, element);
}

Wire apply(GraphBuilder &g, Function function, ArrayRef<Wire> operands) {
  Type element = operands.back()->element;
  if (element.isInteger(1)) {
    Term x{g, operands.front()}, y{g, operands.back()};
    if (function == Function::Select)
      return ((x & Term{g, operands[1]}) | ((!x) & y)).wire;
    if (llvm::is_contained({Function::Add, Function::Or, Function::Max}, function))
      return (x | y).wire;
    if (llvm::is_contained({Function::Mul, Function::And, Function::Min}, function))
      return (x & y).wire;
    if (function == Function::Xor || function == Function::Ne)
      return y.wire == y.number(1).wire ? (!x).wire : x.with("Xor", y).wire;
  }
  bool staysHalf = element.isF16() && function >= Function::Add && function <= Function::Div;
  Type working = staysHalf ? element : workingType(element);
  auto operand = [&](size_t index) { return Term{g, g.cast(operands[index], working)}; };
  Term y = operand(operands.size() - 1);
  if (function >= Function::Eq && function <= Function::Ge)
    return compare(function, operand(0), y).wire;
  Term result = function == Function::Select ? where({g, operands[0]}, operand(1), y)
                : function == Function::Fma  ? operand(0) * operand(1) + y
                : element.isFloat()
                    ? applyToReals(function, operand(0), y)
                    : applyToWholes(function, operand(0), y, element.getIntOrFloatBitWidth());
  return result.as(element).wire;
}

} // namespace quench::onnx_exit
