// A number is a tensor of rank 0, so the operations of arith and math are nd's functions.
#include "conversions/PlainToOnnx/Elementwise.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace quench::onnx_exit {

using nd::Function;

static Wire negated(GraphBuilder &g, Wire x) { return g.op("Not", x); }

static Wire compareIntegers(GraphBuilder &g, arith::CmpIPredicate predicate, Wire x, Wire y) {
  constexpr Function functions[] = {Function::Eq, Function::Ne, Function::Lt, Function::Le,
                                    Function::Gt, Function::Ge, Function::Lt, Function::Le,
                                    Function::Gt, Function::Ge};
  Wire result = apply(g, functions[static_cast<int>(predicate)], {x, y});
  if (predicate < arith::CmpIPredicate::ult || x->element.isInteger(1))
    return result;
  auto isNegative = [&](Wire z) { return apply(g, Function::Lt, {z, g.integer(0, z->element)}); };
  return g.op("Xor", {result, g.op("Xor", {isNegative(x), isNegative(y)})});
}

static Wire compareReals(GraphBuilder &g, arith::CmpFPredicate predicate, Wire x, Wire y) {
  using enum arith::CmpFPredicate;
  auto test = [&](Function function) { return apply(g, function, {x, y}); };
  // clang-format off
  switch (predicate) {
  case AlwaysFalse: return g.integer(0, g.getI1Type());
  case OEQ: return test(Function::Eq);
  case OGT: return test(Function::Gt);
  case OGE: return test(Function::Ge);
  case OLT: return test(Function::Lt);
  case OLE: return test(Function::Le);
  case ONE: return g.op("Or", {test(Function::Lt), test(Function::Gt)});
  case ORD: return g.op("Or", {test(Function::Lt), test(Function::Ge)});
  case UEQ: return negated(g, compareReals(g, ONE, x, y));
  case UGT: return negated(g, test(Function::Le));
  case UGE: return negated(g, test(Function::Lt));
  case ULT: return negated(g, test(Function::Ge));
  case ULE: return negated(g, test(Function::Gt));
  case UNE: return test(Function::Ne);
  case UNO: return negated(g, compareReals(g, ORD, x, y));
  default: return g.integer(1, g.getI1Type());
  }
  // clang-format on
}

static Wire floorQuotient(GraphBuilder &g, Wire x, Wire y) {
  Wire quotient = apply(g, Function::Div, {x, y}), zero = g.integer(0);
  Wire rest = g.sub(x, g.mul(quotient, y));
  Wire isAbove = apply(g, Function::Lt, {rest, zero});
  if (y->integer().value_or(0) <= 0)
    isAbove =
        apply(g, Function::Select,
              {apply(g, Function::Lt, {y, zero}), apply(g, Function::Gt, {rest, zero}), isAbove});
  return g.sub(quotient, g.cast(isAbove, x->element));
}

Wire applyScalar(GraphBuilder &g, Operation *op, ArrayRef<Wire> operands) {
  Type type = op->getResult(0).getType();
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    if (auto real = dyn_cast<FloatAttr>(constant.getValue()))
      return g.number(real.getValueAsDouble(), type);
    APInt bits = cast<IntegerAttr>(constant.getValue()).getValue();
    return g.integer(type.isInteger(1) ? bits.getBoolValue() : bits.getSExtValue(), type);
  }
  if (auto test = dyn_cast<arith::CmpIOp>(op))
    return compareIntegers(g, test.getPredicate(), operands[0], operands[1]);
  if (auto test = dyn_cast<arith::CmpFOp>(op))
    return compareReals(g, test.getPredicate(), operands[0], operands[1]);
  if (isa<arith::FloorDivSIOp>(op))
    return floorQuotient(g, operands[0], operands[1]);
  if (isa<arith::ExtSIOp, arith::SIToFPOp>(op) && operands[0]->element.isInteger(1))
    return g.op("Neg", g.cast(operands[0], type));
  if (isa<arith::ExtUIOp, arith::ExtSIOp, arith::SIToFPOp, arith::UIToFPOp, arith::FPToSIOp,
          arith::ExtFOp, arith::TruncFOp>(op))
    return g.cast(operands[0], type);
  if (isa<arith::BitcastOp>(op))
    return reinterpret(g, operands[0], type);
  if (isa<arith::TruncIOp>(op))
    return g.cast(type.isInteger(1) ? g.op("Mod", {operands[0], g.integer(2, operands[0]->element)})
                                    : operands[0],
                  type);

  // The evaluator uses the unsigned forms only for numbers that are not negative.
  static const llvm::StringMap<Function> renamed = {
      {"roundeven", Function::Round}, {"maximumf", Function::Max}, {"minimumf", Function::Min}};
  StringRef name = op->getName().stripDialect();
  std::optional<Function> function = nd::symbolizeFunction(name);
  if (name == "round")
    return nullptr;
  if (renamed.contains(name))
    function = renamed.lookup(name);
  for (StringRef suffix : {"i", "f", "si", "ui"})
    if (!function && name.ends_with(suffix))
      function = nd::symbolizeFunction(name.drop_back(suffix.size()));
  return function ? apply(g, *function, operands) : nullptr;
}

} // namespace quench::onnx_exit
