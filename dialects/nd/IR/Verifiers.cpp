// What each operation of nd needs of its operands, beyond the constraints in Nd.td.
//
// Only types and attributes are compared. An operand that canonicalisation has made constant may
// well be out of range, behind a check that fails.
#include "dialects/nd/IR/Nd.h"
#include "lib/Abi/Layout.h"
#include "lib/Support/DType.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;

namespace quench::nd {

using Shape = ArrayRef<int64_t>;

LogicalResult verifySizes(Operation *op) {
  size_t dynamic = typeOf(op->getResult(0)).getNumDynamicDims();
  if (cast<SizedOp>(op).getSizes().size() != dynamic)
    return op->emitOpError() << "needs " << dynamic << " sizes";
  return success();
}

static bool mayBeEqual(Shape a, Shape b) { return succeeded(verifyCompatibleShape(a, b)); }

static LogicalResult verifySameShape(Operation *op, ValueRange tensors, Value model) {
  for (Value tensor : tensors)
    if (!mayBeEqual(typeOf(tensor).getShape(), typeOf(model).getShape()))
      return op->emitOpError() << "mixes " << tensor.getType() << " with " << model.getType();
  return success();
}

static LogicalResult verifyDimension(Operation *op, uint64_t dimension, TensorType type) {
  if (dimension >= type.getShape().size())
    return op->emitOpError() << "names a dimension that " << type << " lacks";
  return success();
}

static LogicalResult verifyOneEach(Operation *op, ValueRange values, StringRef what, Value tensor) {
  if (values.size() != typeOf(tensor).getShape().size())
    return op->emitOpError() << "needs " << what << " for each dimension of " << tensor.getType();
  return success();
}

/// Nothing if a size is dynamic, or if the count overflows.
static std::optional<int64_t> staticCount(TensorType type) {
  std::optional<int64_t> count = 1;
  for (int64_t size : type.getShape())
    count = count && ShapedType::isStatic(size) ? llvm::checkedMul(*count, size) : std::nullopt;
  return count;
}

//===-- New tensors ---------------------------------------------------------------------------===//

LogicalResult IotaOp::verify() {
  if (getType().getRank() != 1 || !getType().getElementType().isInteger(64))
    return emitOpError("gives a vector of i64");
  return success();
}

static Type resultDType(Function function, Type input) {
  if (function >= Function::Eq && function <= Function::Ge)
    return IntegerType::get(input.getContext(), 1);
  if (function == Function::Real || function == Function::Imag)
    return cast<ComplexType>(input).getElementType();
  return function == Function::Complex ? ComplexType::get(input) : input;
}

LogicalResult MapOp::verify() {
  Function function = getFunction();
  bool isLike = function == Function::Like;
  if (isLike ? getInputs().size() < arity(function) : getInputs().size() != arity(function))
    return emitOpError() << "takes " << arity(function) << " inputs";
  if (getRule() && !isLike)
    return emitOpError("has a stride rule, but is no `like`");

  ValueRange inputs = getInputs().drop_front(countModels());
  bool hasCondition = function == Function::Select;
  if (hasCondition && !getElementTypeOrSelf(inputs[0]).isInteger(1))
    return emitOpError("needs a condition of i1");
  Type element = getElementTypeOrSelf(inputs.back());
  for (Value input : inputs.drop_front(hasCondition))
    if (getElementTypeOrSelf(input) != element)
      return emitOpError("mixes dtypes");
  if (!isDefinedOn(function, element))
    return emitOpError() << stringifyFunction(function) << " is not defined on " << element;
  if (Type expected = resultDType(function, element);
      function != Function::Cast && !isLike && expected != getType().getElementType())
    return emitOpError() << stringifyFunction(function) << " of " << element << " gives "
                         << expected;
  return verifySameShape(*this, inputs, getResult());
}

LogicalResult GatherOp::verify() {
  return success(succeeded(verifyOneEach(*this, getIndices(), "an index", getSource())) &&
                 succeeded(verifySameShape(*this, getIndices(), getResult())));
}

LogicalResult ReduceOp::verify() {
  Shape kept = getType().getShape();
  if (!mayBeEqual(kept, getInput().getType().getShape().take_front(kept.size())))
    return emitOpError("must keep the input's leading sizes");
  Type element = getType().getElementType();
  if (!element.isInteger() && !element.isF32() && !element.isF64())
    return emitOpError("needs integers, f32 or f64");
  return success();
}

LogicalResult ContractOp::verify() {
  Shape left = getLeft().getType().getShape(), right = getRight().getType().getShape();
  size_t batch = getBatch();
  if (batch >= right.size() || left.size() + 1 < right.size())
    return emitOpError("has ranks that do not fit");
  Shape k = right.drop_front(batch).drop_back();
  if (!mayBeEqual(left.take_front(batch), right.take_front(batch)))
    return emitOpError("has batch sizes that differ");
  if (!mayBeEqual(left.take_back(k.size()), k))
    return emitOpError("sums over sizes that differ");
  SmallVector<int64_t> expected(left.drop_back(k.size()));
  expected.push_back(right.back());
  if (!mayBeEqual(expected, getType().getShape()))
    return emitOpError() << "must give "
                         << getType().cloneWith(expected, getType().getElementType());

  Type sum = getType().getElementType(), factor = getElementTypeOrSelf(getLeft());
  if (factor.isUnsignedInteger(8)) {
    if (!getElementTypeOrSelf(getRight()).isSignlessInteger(8) || !sum.isInteger(32) || k.empty() ||
        k.back() <= 0 || k.back() % 4 != 0)
      return emitOpError("multiplies ui8 by i8 into i32, four at a time");
    return success();
  }
  bool widens = sum.isF32() && (factor.isF16() || factor.isBF16());
  if (!isa<Float32Type, Float64Type>(sum) || (factor != sum && !widens) ||
      getElementTypeOrSelf(getRight()) != factor)
    return emitOpError("needs f32 or f64 throughout");
  return success();
}

LogicalResult ConcatOp::verify() {
  if (getInputs().empty())
    return emitOpError("needs an input");
  uint64_t along = getDimension();
  if (failed(verifyDimension(*this, along, getType())))
    return failure();
  SmallVector<int64_t> across(getType().getShape());
  int64_t size = std::exchange(across[along], ShapedType::kDynamic);
  std::optional<int64_t> total = 0;
  for (Value input : getInputs()) {
    TensorType type = typeOf(input);
    if (type.getElementType() != getType().getElementType() || !mayBeEqual(type.getShape(), across))
      return emitOpError() << "mixes " << type << " with " << getType();
    total = total && !type.isDynamicDim(along) ? llvm::checkedAdd(*total, type.getDimSize(along))
                                               : std::nullopt;
  }
  if (total && !mayBeEqual(*total, size))
    return emitOpError() << "joins sizes that add up to " << *total << ", not " << size;
  return success();
}

LogicalResult PadOp::verify() {
  if (staticCount(getInput().getType()) > 0)
    for (auto [inner, outer] : llvm::zip(getInput().getType().getShape(), getType().getShape()))
      if (ShapedType::isStatic(outer) && inner > outer)
        return emitOpError("cannot crop its input");
  return verifyOneEach(*this, getStarts(), "a start", getInput());
}

LogicalResult DeviceCallOp::verify() {
  if (!getService().starts_with("gpu_"))
    return emitOpError() << "calls '" << getService() << "', which is no service of a GPU";
  return success();
}

//===-- Aliases -------------------------------------------------------------------------------===//

LogicalResult ConstantOp::verify() {
  ShapedType stored = getElements().getShapedType();
  if (stored.getShape() != getType().getShape() ||
      stored.getElementType() != getType().getElementType())
    return emitOpError() << "has the elements of a " << stored;
  return success();
}

/// Whether the index is a sum of dimensions, each times a number that no dimension decides.
static bool isLinear(AffineExpr index) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(index);
  if (!binary)
    return true;
  AffineExpr left = binary.getLHS(), right = binary.getRHS();
  bool scales = index.getKind() == AffineExprKind::Mul &&
                (left.isSymbolicOrConstant() || right.isSymbolicOrConstant());
  return (scales || index.getKind() == AffineExprKind::Add) && isLinear(left) && isLinear(right);
}

LogicalResult ViewOp::verify() {
  AffineMap map = getMap();
  if (map.getNumDims() != getType().getRank() || map.getNumSymbols() != getSymbols().size() ||
      map.getNumResults() != getSource().getType().getRank())
    return emitOpError("has a map that does not fit its operands");
  if (!llvm::all_of(map.getResults(), isLinear))
    return emitOpError("has a map that is not linear");
  return success();
}

LogicalResult ReshapeOp::verify() {
  std::optional<int64_t> from = staticCount(getSource().getType()), to = staticCount(getType());
  if (from && to && from != to)
    return emitOpError() << "cannot make " << *to << " elements of " << *from;
  return success();
}

LogicalResult ContiguousOp::verify() {
  if (getRule() && getRule() != StrideRule::ToRowMajor && getRule() != StrideRule::ToChannelsLast)
    return emitOpError("has a stride rule that names no format");
  return verifySameShape(*this, getSource(), getResult());
}

LogicalResult ReinterpretOp::verify() {
  auto bytes = [](TensorType type) {
    return runtime::elementBytes(dtypeOf(type.getElementType()));
  };
  TensorType narrow = getSource().getType(), wide = getType();
  if (bytes(narrow) > bytes(wide))
    std::swap(narrow, wide);
  SmallVector<int64_t> expected(wide.getShape());
  if (bytes(narrow) < bytes(wide))
    expected.push_back(bytes(wide) / bytes(narrow));
  if (!mayBeEqual(narrow.getShape(), expected))
    return emitOpError() << "cannot find the bytes of " << wide << " in " << narrow;
  return success();
}

//===-- Queries, elements and writes ----------------------------------------------------------===//

LogicalResult SizeOp::verify() {
  return verifyDimension(*this, getDimension(), getTensor().getType());
}

LogicalResult StrideOp::verify() {
  return verifyDimension(*this, getDimension(), getTensor().getType());
}

static LogicalResult verifyElementAccess(Operation *op, Value tensor, ValueRange indices) {
  if (isa<ComplexType>(getElementTypeOrSelf(tensor)))
    return op->emitOpError("needs a real dtype");
  return verifyOneEach(op, indices, "an index", tensor);
}

LogicalResult LoadOp::verify() {
  if (failed(verifyElementAccess(*this, getSource(), getIndices())))
    return failure();
  Type element = getElementTypeOrSelf(getSource());
  if (element.isFloat() != getType().isFloat() || element.isInteger(1) != getType().isInteger(1))
    return emitOpError() << "cannot widen " << element << " to " << getType();
  return success();
}

LogicalResult StoreOp::verify() { return verifyElementAccess(*this, getTarget(), getIndices()); }

LogicalResult ScatterOp::verify() {
  if (getReduction() && isa<ComplexType>(getElementTypeOrSelf(getTarget())))
    return emitOpError("reduces only real dtypes");
  return success(succeeded(verifyOneEach(*this, getIndices(), "an index", getTarget())) &&
                 succeeded(verifySameShape(*this, getIndices(), getSource())));
}

LogicalResult CopyOp::verify() { return verifySameShape(*this, getSource(), getTarget()); }

} // namespace quench::nd
