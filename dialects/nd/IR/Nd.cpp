// Definitions of the nd dialect and of its type. Verifiers.cpp has the operations' rules.
#include "dialects/nd/IR/Nd.h"

#include "dialects/DeclaredAttribute.h"
#include "dialects/nd/IR/Reuse.h"
#include "dialects/nd/IR/StrideRules.h"
#include "lib/Abi/StrideRule.h"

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

/// The runtime gets a rule by its number.
template <typename Rule>
constexpr std::array kRuleNumbers{int(Rule::Elementwise),     int(Rule::ElementwiseWithNumber),
                                  int(Rule::Preserve),        int(Rule::Contiguous),
                                  int(Rule::ToRowMajor),      int(Rule::ToChannelsLast),
                                  int(Rule::AnyChannelsLast), int(Rule::AllChannelsLast),
                                  int(Rule::DenseFormat),     int(Rule::OrderIfRowsAreDense)};
static_assert(kRuleNumbers<StrideRule> == kRuleNumbers<runtime::StrideRule> &&
              kRuleNumbers<StrideRule>.size() == getMaxEnumValForStrideRule() + 1);

void NdDialect::initialize() {
  addTypes<TensorType>();
  addOperations<
#define GET_OP_LIST
#include "dialects/nd/IR/NdOps.cpp.inc"
      >();
}

LogicalResult NdDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  constexpr auto isLike = [](Operation *op) {
    auto map = dyn_cast<MapOp>(op);
    return map && map.getFunctionAttr() && map.getFunction() == Function::Like;
  };
  // The rt.box that hands the memory over has a number in it, which keeps CSE away.
  constexpr auto mayReuse = [](Operation *op) {
    return isa<MapOp>(op) || op->getName().getStringRef() == "rt.box";
  };
  static constexpr DeclaredAttribute declared[] = {
      {kApartAttribute, isLike, isAttr<UnitAttr>, "a unit on a `like`"},
      {kCopiedViewAttribute, isLike, isAttr<UnitAttr>, "a unit on a `like`"},
      {kReusesAttribute, mayReuse, isAttr<UnitAttr, IntegerAttr>, "on a copy or on its box"},
      {kRowMajorAttribute,
       [](Operation *op) { return op->getNumResults() == 1 && isTensor(op->getResult(0)); },
       isAttr<UnitAttr>, "a unit on an operation that gives a tensor"},
      {kTableAttribute, [](Operation *op) { return isa<MapOp>(op); }, isAttr<UnitAttr>,
       "a unit on a map"},
  };
  return verifyDeclared(declared, op, attribute);
}

Type TensorType::parse(AsmParser &parser) {
  SmallVector<int64_t> shape;
  Type element;
  if (parser.parseLess() || parser.parseDimensionList(shape) || parser.parseType(element) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<TensorType>(parser.getContext(), shape, element);
}

void TensorType::print(AsmPrinter &printer) const {
  printer << '<';
  printer.printDimensionList(getShape());
  printer << (getShape().empty() ? "" : "x") << getElementType() << '>';
}

static bool isDType(Type element) {
  if (auto complex = dyn_cast<ComplexType>(element))
    return isa<Float32Type, Float64Type>(complex.getElementType());
  if (element.isSignlessInteger())
    return llvm::is_contained({1U, 8U, 16U, 32U, 64U}, element.getIntOrFloatBitWidth());
  return element.isUnsignedInteger(8) ||
         isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(element);
}

LogicalResult TensorType::verify(function_ref<InFlightDiagnostic()> emitError, ArrayRef<int64_t>,
                                 Type elementType) {
  return isDType(elementType) ? success() : emitError() << elementType << " is no dtype";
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

} // namespace quench::nd
