#include "conversions/PlainToLinalg/NamedOperations.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace quench::plain {

template <typename Op>
static Value applied(ImplicitLocOpBuilder &b, ValueRange inputs, Value output,
                     ArrayRef<NamedAttribute> options = {}) {
  return b.create<Op>(output.getType(), inputs, output, options)->getResult(0);
}

Value namedMap(ImplicitLocOpBuilder &b, nd::Function function, ValueRange inputs, Value empty) {
  using nd::Function;
  // clang-format off
  switch (function) {
  case Function::Add: return applied<linalg::AddOp>(b, inputs, empty);
  case Function::Sub: return applied<linalg::SubOp>(b, inputs, empty);
  case Function::Mul: return applied<linalg::MulOp>(b, inputs, empty);
  case Function::Div: return applied<linalg::DivOp>(b, inputs, empty);
  case Function::Pow: return applied<linalg::PowFOp>(b, inputs, empty);
  case Function::Neg: return applied<linalg::NegFOp>(b, inputs, empty);
  case Function::Abs: return applied<linalg::AbsOp>(b, inputs, empty);
  case Function::Floor: return applied<linalg::FloorOp>(b, inputs, empty);
  case Function::Ceil: return applied<linalg::CeilOp>(b, inputs, empty);
  case Function::Sqrt: return applied<linalg::SqrtOp>(b, inputs, empty);
  case Function::Exp: return applied<linalg::ExpOp>(b, inputs, empty);
  case Function::Log: return applied<linalg::LogOp>(b, inputs, empty);
  case Function::Tanh: return applied<linalg::TanhOp>(b, inputs, empty);
  case Function::Erf: return applied<linalg::ErfOp>(b, inputs, empty);
  default: return nullptr;
  }
  // clang-format on
}

template <typename... Ops>
static Value firstNamed(StringRef name, ImplicitLocOpBuilder &b, ValueRange inputs, Value output,
                        ArrayRef<NamedAttribute> options) {
  Value result;
  ((result = name == Ops::getOperationName() ? applied<Ops>(b, inputs, output, options) : result),
   ...);
  return result;
}

Value namedWindows(ImplicitLocOpBuilder &b, OperatorOp op, ValueRange inputs, Value initial) {
  SmallVector<NamedAttribute> options;
  for (NamedAttribute option : op.getOptions())
    options.emplace_back(option.getName(), b.getI64TensorAttr(extractFromIntegerArrayAttr<int64_t>(
                                               option.getValue())));
  using namespace linalg;
  return firstNamed<Conv1DNcwFcwOp, Conv2DNchwFchwOp, Conv3DNcdhwFcdhwOp, Conv2DNgchwGfchwOp,
                    DepthwiseConv1DNcwCwOp, DepthwiseConv2DNchwChwOp, PoolingNcwMaxOp,
                    PoolingNchwMaxOp, PoolingNcwSumOp, PoolingNchwSumOp>(op.getOperatorName(), b,
                                                                         inputs, initial, options);
}

} // namespace quench::plain
