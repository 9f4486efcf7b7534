#include "lib/ConstEval/WeightsProgram.h"

#include "dialects/kernel/IR/Kernel.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Support/DType.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace quench {
namespace {

/// Builds a function without parameters, and adds one for each constant that it comes upon.
class Method {
public:
  Method(Location location, const SetVector<Operation *> &results)
      : results(results), b(location, location.getContext()), any(b.getType<rt::AnyType>()),
        function(b.create<func::FuncOp>(rt::kInitializer, b.getFunctionType({}, any))) {
    b.setInsertionPointToEnd(function->addEntryBlock());
  }

  OwningOpRef<func::FuncOp> givingNone() {
    return finish(b.create<rt::BoxOp>(Value(), QUENCH_NONE, 0));
  }

  OwningOpRef<func::FuncOp> giving(Operation *op) {
    nd::TensorType type = nd::typeOf(op->getResult(0));
    Value dense =
        b.create<nd::MapOp>(type, nd::Function::Cast, copy(op), /*dense=*/true, ValueRange());
    return finish(
        b.create<rt::BoxOp>(dense, QUENCH_TENSOR,
                            runtime::tensorDetail(dtypeOf(type.getElementType()), type.getRank())));
  }

  SmallVector<Operation *> arguments;
  SmallVector<rt::ParameterAttr> parameters;

private:
  OwningOpRef<func::FuncOp> finish(Value box) {
    b.create<func::ReturnOp>(box);
    function->setType(b.getFunctionType(function->front().getArgumentTypes(), any));
    return std::move(function);
  }

  Value parameterFor(Operation *op) {
    nd::TensorType type = nd::typeOf(op->getResult(0));
    int64_t count = type.getNumElements();
    arguments.push_back(op);
    parameters.push_back(b.getAttr<rt::ParameterAttr>(
        b.getStringAttr("source"),
        b.getStringAttr(
            fmt::format("{}[{}]", runtime::dtypeName(dtypeOf(type.getElementType())), count)),
        /*hasDefault=*/false));
    auto vector = b.create<rt::UnboxOp>(b.getType<nd::TensorType>(count, type.getElementType()),
                                        function->front().addArgument(any, b.getLoc()));
    vector->setAttr(nd::kRowMajorAttribute, b.getUnitAttr());
    return viewRowMajor(b, vector, type);
  }

  Value copy(Operation *op) {
    for (Value operand : op->getOperands())
      if (Operation *source = operand.getDefiningOp(); !copies.contains(operand))
        copies.map(operand, isa<nd::ConstantOp>(source) || results.contains(source)
                                ? parameterFor(source)
                                : copy(source));
    Operation *clone = b.clone(*op, copies);
    clone->removeAttr(kernel::kEncodingAttribute);
    if (auto gather = dyn_cast<nd::GatherOp>(clone))
      clampIndices(gather);
    if (auto reshape = dyn_cast<nd::ReshapeOp>(clone)) // Only a real argument's would raise.
      reshape.setStrict(false);
    return clone->getResult(0);
  }

  /// The check that guards a gather is left behind, and might never have let it run.
  void clampIndices(nd::GatherOp gather) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(gather);
    for (auto [index, size] :
         llvm::zip(gather.getIndicesMutable(), gather.getSource().getType().getShape()))
      for (auto [function, bound] :
           {std::pair{nd::Function::Min, size - 1}, {nd::Function::Max, 0}}) {
        Type type = index.get().getType();
        Value limit =
            b.create<nd::FillOp>(type, b.create<arith::ConstantIntOp>(bound, 64), ValueRange());
        index.set(b.create<nd::MapOp>(type, function, ValueRange{index.get(), limit},
                                      /*dense=*/false, ValueRange()));
      }
  }

  const SetVector<Operation *> &results;
  ImplicitLocOpBuilder b;
  Type any;
  OwningOpRef<func::FuncOp> function;
  IRMapping copies;
};

} // namespace

WeightsProgram::WeightsProgram(Location location, const SetVector<Operation *> &results)
    : results(results), module(ModuleOp::create(location)) {
  module->push_back(Method(location, results).givingNone().release());
}

WeightsProgram::Call WeightsProgram::add(Operation *result) {
  Method method(result->getLoc(), results);
  OwningOpRef<func::FuncOp> function = method.giving(result);
  std::string text;
  llvm::raw_string_ostream stream(text);
  function->print(stream, OpPrintingFlags().assumeVerified());
  auto [known, isNew] = methodsByText.try_emplace(text, methods.size());
  if (isNew) {
    function->setName("weights" + std::to_string(methods.size()));
    StringAttr name = function->getSymNameAttr();
    methods.push_back(rt::MethodAttr::get(name.getContext(), name, FlatSymbolRefAttr::get(name),
                                          method.parameters, {}));
    module->push_back(function.release());
  }
  return {known->second, method.arguments};
}

OwningOpRef<ModuleOp> WeightsProgram::finish() {
  Builder b(*module);
  module.get()->setAttrs({{rt::kMethodsAttribute, b.getArrayAttr(methods)},
                          {rt::kStateSlotsAttribute, b.getI64IntegerAttr(0)},
                          {rt::kStateLayoutAttribute, b.getStringAttr("")}});
  return std::move(module);
}

Value viewRowMajor(ImplicitLocOpBuilder &b, Value vector, Type type) {
  auto shaped = cast<nd::TensorType>(type);
  AffineExpr offset = b.getAffineConstantExpr(0);
  for (int64_t d = shaped.getRank(), stride = 1; d-- > 0; stride *= shaped.getDimSize(d))
    offset = b.getAffineDimExpr(d) * stride + offset;
  return b.create<nd::ViewOp>(shaped, vector, AffineMap::get(shaped.getRank(), 0, offset),
                              ValueRange(), ValueRange());
}

} // namespace quench
