// What the operations and the attributes of rt need, beyond the constraints in Rt.td.
#include "dialects/DeclaredAttribute.h"
#include "dialects/rt/IR/Rt.h"
#include "dialects/rt/IR/Services.h"
#include "dialects/rt/IR/State.h"
#include "lib/Abi/Layout.h"
#include "lib/Support/DType.h"
#include "lib/Support/InputType.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace quench::rt {

//===-- Attributes ----------------------------------------------------------------------------===//

LogicalResult ParameterAttr::verify(function_ref<InFlightDiagnostic()> emitError, StringAttr name,
                                    StringAttr spelling, bool) {
  if (llvm::Error error = InputType::parse(spelling).takeError())
    return emitError() << "parameter " << name << " has no type: " << toString(std::move(error));
  return success();
}

static LogicalResult verifyMethods(ModuleOp module) {
  DenseMap<Attribute, Operation *> symbols;
  for (Operation &op : module.getBodyRegion().getOps())
    if (auto symbol = dyn_cast<FunctionOpInterface>(op))
      symbols[symbol.getNameAttr()] = &op;
  for (MethodAttr method : methodsOf(module)) {
    Operation *function = symbols.lookup(method.getFunction().getAttr());
    if (!function)
      return module.emitError() << "method " << method.getName() << " has no function";
    // In the LLVM dialect, it has the runtime's signature instead.
    if (auto own = dyn_cast<func::FuncOp>(function)) {
      Type any = AnyType::get(module.getContext());
      SmallVector<Type> boxes(method.getParameters().size(), any);
      if (own.getFunctionType() != FunctionType::get(module.getContext(), boxes, any))
        return own.emitError("a method takes a box for each of its parameters, and returns one");
    }
  }
  return success();
}

LogicalResult RtDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  if (!isa<ModuleOp>(op)) // Those on kernels are for the back ends to verify.
    return success();
  constexpr auto module = isOp<ModuleOp>;
  static constexpr DeclaredAttribute declared[] = {
      {kMethodsAttribute, module, isArrayOf<MethodAttr>, "an array of #rt.method"},
      {kStateSlotsAttribute, module, isAttr<IntegerAttr>, "an integer"},
      {kStateLayoutAttribute, module, isAttr<StringAttr>, "a string"},
      {kStateDescriptionAttribute, module, isAttr<StringAttr>, "a string"},
      {kStoragesAttribute, module, isArrayOf<ElementsAttr>, "an array of elements"},
      {kStorableAttribute, module, isArrayOf<ElementsAttr>, "an array of elements"},
      {kWeightsAttribute, module, isArrayOf<ElementsAttr>, "an array of elements"},
      {kAttributeTableAttribute, module, isAttr<ElementsAttr>, "elements"},
      {kSharesResultsAttribute, module, isAttr<UnitAttr>, "a unit"},
      {kLeavesOutMethodsAttribute, module, isAttr<UnitAttr>, "a unit"},
      {kOldStateAttribute, module, isAttr<UnitAttr>, "a unit"},
      {kDeviceKernelsAttribute, module, isArrayOf<StringAttr>, "an array of strings"},
  };
  if (failed(verifyDeclared(declared, op, attribute)))
    return failure();
  return attribute.getName() == kMethodsAttribute ? verifyMethods(cast<ModuleOp>(op)) : success();
}

//===-- Values --------------------------------------------------------------------------------===//

static LogicalResult verifyTag(Operation *op, uint32_t kind, uint32_t detail) {
  if (kindName(kind).empty())
    return op->emitOpError() << "has the unknown kind " << kind;
  if (kind == QUENCH_TENSOR && !runtime::dtypeName(detail & 0xff))
    return op->emitOpError("has a detail that names no dtype");
  return success();
}

static bool fitsKind(Type type, uint32_t kind, uint32_t detail) {
  switch (kind) {
  case QUENCH_BOOL:
    return !type || type.isInteger(1);
  case QUENCH_INT:
    return type && type.isInteger(64);
  case QUENCH_FLOAT:
    return type && type.isF64();
  case QUENCH_TENSOR: {
    auto tensor = dyn_cast_if_present<nd::TensorType>(type);
    return tensor && std::cmp_equal(detail, runtime::tensorDetail(dtypeOf(tensor.getElementType()),
                                                                  tensor.getRank()));
  }
  default:
    return kind > QUENCH_TENSOR ? isa_and_present<ObjectType>(type) : !type;
  }
}

LogicalResult BoxOp::verify() {
  if (failed(verifyTag(*this, getKind(), getDetail())))
    return failure();
  Type type = getValue() ? getValue().getType() : Type();
  if (fitsKind(type, getKind(), getDetail()))
    return success();
  return type ? emitOpError() << "has a kind or a detail that does not fit " << type
              : emitOpError() << "needs a value for a " << kindName(getKind());
}

LogicalResult IsOp::verify() { return verifyTag(*this, getKind(), getDetail()); }

LogicalResult CallOp::verify() {
  std::optional<unsigned> needed = minArguments(getService());
  if (!needed)
    return emitOpError() << "calls '" << getService() << "', which Services.cpp does not list";
  if (getArguments().size() < *needed)
    return emitOpError() << "must pass '" << getService() << "' " << *needed << " arguments";
  return success();
}

static LogicalResult verifySlot(Operation *op, int64_t slot) {
  auto module = op->getParentOfType<ModuleOp>();
  auto count = module ? module->getAttrOfType<IntegerAttr>(kStateSlotsAttribute) : nullptr;
  if (slot < 0 || (count && slot >= count.getInt()))
    return op->emitOpError() << "uses slot " << slot << ", which the state lacks";
  return success();
}

LogicalResult GetStateOp::verify() { return verifySlot(*this, getSlotAttr().getInt()); }
LogicalResult SetStateOp::verify() { return verifySlot(*this, getSlotAttr().getInt()); }

//===-- Tensors as memory ---------------------------------------------------------------------===//

/// The operands are counted as one, as the accessors take the two lists to be equally long.
static LogicalResult verifyDimensions(Operation *op, unsigned otherOperands) {
  if (op->getNumOperands() != otherOperands + 2 * nd::typeOf(op->getResult(0)).getRank())
    return op->emitOpError("needs a size and a stride for each dimension");
  return success();
}

LogicalResult AllocateOp::verify() { return verifyDimensions(*this, 0); }

LogicalResult AliasOp::verify() {
  if (getBase().getType().getElementType() != getType().getElementType())
    return emitOpError("cannot change the dtype");
  return verifyDimensions(*this, 2);
}

static LogicalResult verifyWidth(Operation *op, nd::TensorType tensor, Type bits) {
  int64_t width = 8 * runtime::elementBytes(dtypeOf(tensor.getElementType()));
  if (bits.getIntOrFloatBitWidth() != width)
    return op->emitOpError() << "must move " << width << " bits";
  return success();
}

LogicalResult LoadOp::verify() { return verifyWidth(*this, getBase().getType(), getType()); }

LogicalResult StoreOp::verify() {
  return verifyWidth(*this, getBase().getType(), getValue().getType());
}

} // namespace quench::rt
