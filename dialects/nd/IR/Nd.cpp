// Definitions and verifiers of the nd dialect.
#include "dialects/nd/IR/Nd.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "dialects/nd/IR/NdDialect.cpp.inc"
#include "dialects/nd/IR/NdEnums.cpp.inc"
#include "dialects/nd/IR/NdInterfaces.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/nd/IR/NdTypes.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/nd/IR/NdOps.cpp.inc"

namespace quench::nd {

void NdDialect::initialize() {
  addTypes<TensorType>();
  addOperations<
#define GET_OP_LIST
#include "dialects/nd/IR/NdOps.cpp.inc"
      >();
}

Type TensorType::parse(AsmParser &parser) {
  SmallVector<int64_t> shape;
  Type element;
  if (parser.parseLess() || parser.parseDimensionList(shape) || parser.parseType(element) ||
      parser.parseGreater())
    return {};
  return get(parser.getContext(), shape, element);
}

void TensorType::print(AsmPrinter &printer) const {
  printer << '<';
  printer.printDimensionList(getShape());
  printer << (getShape().empty() ? "" : "x") << getElementType() << '>';
}

Value writtenBy(Operation *op) {
  return isa<CopyOp, ScatterOp, StoreOp>(op) ? op->getOperand(0) : Value();
}

Value rootOf(Value tensor) {
  while (isa_and_present<ViewOp, CastOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

unsigned arity(Function function) {
  if (function == Function::Select || function == Function::Fma)
    return 3;
  bool isUnary = llvm::is_contained({Function::Cast, Function::Real, Function::Imag}, function);
  return isUnary || function >= Function::Neg ? 1 : 2;
}

LogicalResult verifySizes(Operation *op) {
  size_t open = typeOf(op->getResult(0)).getNumDynamicDims();
  if (cast<SizedOp>(op).getSizes().size() != open)
    return op->emitOpError() << "needs " << open << " sizes";
  return success();
}

static LogicalResult verifySameShape(Operation *op, ValueRange tensors, Value model) {
  for (Value tensor : tensors)
    if (failed(verifyCompatibleShape(tensor.getType(), model.getType())))
      return op->emitOpError() << "mixes " << tensor.getType() << " with " << model.getType();
  return success();
}

bool isDefinedOn(Function function, Type element) {
  if (function <= Function::Imag)
    return function <= Function::Select || isa<ComplexType>(element);
  if (function == Function::Complex || function == Function::Fma)
    return element.isF32() || element.isF64();
  bool isBitwise = function >= Function::And && function <= Function::Shr;
  bool needsFloats =
      function >= Function::Floor ||
      llvm::is_contained({Function::Pow, Function::Atan2, Function::Copysign}, function);
  return element.isFloat() ? !isBitwise : element.isInteger() && !needsFloats;
}

LogicalResult MapOp::verify() {
  ValueRange inputs = getInputs();
  bool hasMoreModels = getFunction() == Function::Like && inputs.size() > arity(getFunction());
  if (inputs.size() != arity(getFunction()) && !hasMoreModels)
    return emitOpError() << "takes " << arity(getFunction()) << " inputs";
  if (inputs.size() > 1 && getFunction() != Function::Like &&
      getElementTypeOrSelf(inputs.back()) != getElementTypeOrSelf(inputs.drop_back().back()))
    return emitOpError("mixes dtypes");
  if (!isDefinedOn(getFunction(), getElementTypeOrSelf(inputs.back())))
    return emitOpError() << stringifyFunction(getFunction()) << " is not defined on "
                         << getElementTypeOrSelf(inputs.back());
  return verifySameShape(*this, inputs.drop_front(countModels()), getResult());
}

LogicalResult GatherOp::verify() {
  if (std::ssize(getIndices()) != getSource().getType().getRank())
    return emitOpError("needs an index for each dimension of the source");
  return verifySameShape(*this, getIndices(), getResult());
}

LogicalResult ReduceOp::verify() {
  if (getType().getRank() > getInput().getType().getRank())
    return emitOpError("cannot add dimensions");
  Type element = getType().getElementType();
  if (!element.isInteger() && !element.isF32() && !element.isF64())
    return emitOpError("needs integers, f32 or f64");
  return success();
}

LogicalResult ContractOp::verify() {
  Type element = getType().getElementType();
  Type factor = getElementTypeOrSelf(getLeft());
  bool widens = element.isF32() && (factor.isF16() || factor.isBF16());
  if (factor.isUnsignedInteger(8)) {
    if (!getElementTypeOrSelf(getRight()).isSignlessInteger(8) || !element.isInteger(32) ||
        getDepth() < 1 || getRight().getType().getShape().end()[-2] <= 0 ||
        getRight().getType().getShape().end()[-2] % 4 != 0)
      return emitOpError("multiplies ui8 by i8 into i32, four at a time");
  } else if (!isa<Float32Type, Float64Type>(element) || (factor != element && !widens) ||
             getElementTypeOrSelf(getRight()) != factor) {
    return emitOpError("needs f32 or f64 throughout");
  }
  if (getDepth() < 0 || getType().getRank() != getLeft().getType().getRank() - getDepth() + 1)
    return emitOpError("has ranks that do not fit");
  return success();
}

LogicalResult ViewOp::verify() {
  AffineMap map = getMap();
  if (map.getNumDims() != getType().getRank() || map.getNumSymbols() != getSymbols().size() ||
      map.getNumResults() != getSource().getType().getRank())
    return emitOpError("has a map that does not fit its operands");
  return success();
}

LogicalResult ScatterOp::verify() {
  if (getElementTypeOrSelf(getSource()) != getElementTypeOrSelf(getTarget()))
    return emitOpError("mixes dtypes");
  if (std::ssize(getIndices()) != getTarget().getType().getRank())
    return emitOpError("needs an index for each dimension of the target");
  return verifySameShape(*this, getIndices(), getSource());
}

LogicalResult CopyOp::verify() {
  if (getElementTypeOrSelf(getSource()) != getElementTypeOrSelf(getTarget()))
    return emitOpError("mixes dtypes");
  return verifySameShape(*this, getSource(), getTarget());
}

} // namespace quench::nd
