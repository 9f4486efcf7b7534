// Definitions and verifiers of the autograd dialect.
#include "dialects/autograd/IR/Autograd.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

#include "dialects/autograd/IR/AutogradDialect.cpp.inc"
#include "dialects/autograd/IR/AutogradInterfaces.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/autograd/IR/AutogradOps.cpp.inc"

namespace quench::autograd {

void AutogradDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialects/autograd/IR/AutogradOps.cpp.inc"
      >();
}

bool takesGradients(Operation *op) {
  while (op && !isa<func::FuncOp>(op))
    op = op->getParentOp();
  return op && op->hasAttr(kTakesGradients);
}

bool isDetached(Operation *op) {
  return isa<GradOp, BackwardOp>(op) ? !cast<RequestOp>(op).getCreateGraph()
                                     : op->hasAttr(kDetached);
}

StringRef operatorOf(Operation *op) {
  auto name = op->getAttrOfType<StringAttr>(kOperator);
  return name ? name.getValue().split('.').first : "";
}

//===-- Attributes ----------------------------------------------------------------------------===//

static bool fitsView(DenseI64ArrayAttr sameSizes, nd::ViewOp view) {
  return sameSizes && view && sameSizes.size() == view.getSource().getType().getRank() &&
         llvm::all_of(sameSizes.asArrayRef(), [&](int64_t dimension) {
           return dimension >= -1 && dimension < view.getType().getRank();
         });
}

LogicalResult AutogradDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  StringRef name = attribute.getName();
  Attribute value = attribute.getValue();
  auto expect = [&](bool holds, StringRef what) -> LogicalResult {
    if (holds)
      return success();
    return op->emitOpError() << "has '" << name << "', which must be " << what;
  };
  bool isUnit = isa<UnitAttr>(value);
  auto number = dyn_cast<IntegerAttr>(value);
  bool isNumber = number && number.getType().isSignlessInteger(64) && number.getInt() >= 0;
  auto view = dyn_cast<nd::ViewOp>(op);

  if (name == kTakesGradients)
    return expect(isUnit && isa<func::FuncOp>(op), "a unit on a function");
  if (name == kArgument)
    return expect(isNumber && isa<rt::UnboxOp>(op) && nd::isTensor(op->getResult(0)),
                  "a number on the rt.unbox of a tensor");
  if (name == kParameter)
    return expect(isNumber && view && view.getSource().getDefiningOp<nd::ConstantOp>(),
                  "a number on a view of a constant");
  if (name == kDetached)
    return expect(isUnit && !isa<RequestOp>(op), "a unit on anything but a request");
  if (name == kDetach)
    return expect(isUnit && view, "a unit on a view");
  if (name == kOperator)
    return expect(isa<StringAttr>(value), "a string");
  if (name == kSameSizes)
    return expect(fitsView(dyn_cast<DenseI64ArrayAttr>(value), view),
                  "on a view, with a dimension of the result or -1 for each of the source");
  if (name == kSealed)
    return expect(isUnit, "a unit");
  if (name == kHandle)
    return expect(isNumber, "a number");
  return op->emitOpError() << "has the unknown attribute '" << name << "'";
}

//===-- Operations ----------------------------------------------------------------------------===//

static LogicalResult verifySeeds(RequestOp op) {
  if (op.getOutputs().size() != op.getSeeds().size())
    return op->emitOpError("needs one seed for each output");
  for (auto [output, seed] : llvm::zip(op.getOutputs(), op.getSeeds()))
    if (getElementTypeOrSelf(output) != getElementTypeOrSelf(seed) ||
        failed(verifyCompatibleShape(output.getType(), seed.getType())))
      return op->emitOpError("needs each seed to have the dtype and the sizes of its output");
  return success();
}

LogicalResult GradOp::verify() { return verifySeeds(*this); }

LogicalResult GradOp::inferReturnTypes(MLIRContext *context, std::optional<Location>,
                                       Adaptor operands, SmallVectorImpl<Type> &types) {
  llvm::append_range(types, operands.getInputs().getTypes());
  types.append(operands.getInputs().size(), IntegerType::get(context, 1));
  return success();
}

LogicalResult BackwardOp::verify() {
  if (getRecords().size() != getLeaves().size() || getConditions().size() != getLeaves().size())
    return emitOpError("needs a record and a condition for each leaf");
  return verifySeeds(*this);
}

LogicalResult CustomOp::inferReturnTypes(MLIRContext *, std::optional<Location>, Adaptor operands,
                                         SmallVectorImpl<Type> &types) {
  llvm::append_range(types, operands.getValues().getTypes());
  return success();
}

} // namespace quench::autograd
