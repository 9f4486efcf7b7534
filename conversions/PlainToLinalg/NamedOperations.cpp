#include "conversions/PlainToLinalg/NamedOperations.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace quench::plain {

template <typename Op>
static Value applied(ImplicitLocOpBuilder &b, ValueRange inputs, Value output,
                     ArrayRef<NamedAttribute> options) {
  return b.create<Op>(output.getType(), inputs, output, options)->getResult(0);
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
