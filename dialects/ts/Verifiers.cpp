// What each operation of ts needs, beyond the constraints in Ts.td.
#include "dialects/ts/Ts.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace quench::ts {

/// Null, with an error, unless the symbol is such an operation.
template <typename Op>
static Op resolve(Operation *user, SymbolTableCollection &symbols, StringAttr name,
                  StringRef what) {
  auto found = symbols.lookupNearestSymbolFrom<Op>(user, name);
  if (!found)
    user->emitOpError() << "refers to " << name << ", which is no " << what;
  return found;
}

static LogicalResult verifyConstant(Operation *op, SymbolTableCollection &symbols,
                                    Attribute value) {
  auto verifyAll = [&](auto &&items) {
    return llvm::all_of(
        items, [&](Attribute item) { return succeeded(verifyConstant(op, symbols, item)); });
  };
  return success(
      TypeSwitch<Attribute, bool>(value)
          .Case<UnitAttr, IntegerAttr, FloatAttr, DenseF64ArrayAttr, StringAttr, DeviceAttr,
                OpaqueAttr>([](auto) { return true; })
          .Case<ArrayAttr>(verifyAll)
          .Case([&](TupleAttr tuple) { return verifyAll(tuple.getItems()); })
          .Case([&](DictionaryAttr named) {
            return verifyAll(llvm::map_range(named, [](auto entry) { return entry.getValue(); }));
          })
          .Case([&](FlatSymbolRefAttr symbol) {
            return resolve<GlobalOp>(op, symbols, symbol.getAttr(), "ts.global") != nullptr;
          })
          .Case([&](TensorAttr tensor) {
            return resolve<StorageOp>(op, symbols, tensor.getStorage().getAttr(), "ts.storage") !=
                   nullptr;
          })
          .Default([&](Attribute) {
            op->emitOpError() << "has " << value << ", which is no constant of TorchScript";
            return false;
          }));
}

LogicalResult TensorAttr::verify(function_ref<InFlightDiagnostic()> emitError, FlatSymbolRefAttr,
                                 int64_t, DenseI64ArrayAttr sizes, DenseI64ArrayAttr strides, bool,
                                 int64_t) {
  return sizes.size() == strides.size() ? success()
                                        : emitError() << "a tensor needs a stride for each size";
}

//===-- Declarations --------------------------------------------------------------------------===//

LogicalResult StorageOp::verify() {
  return getElements().getShapedType().getRank() == 1 ? success() : emitOpError("must be a vector");
}

LogicalResult ClassOp::verify() {
  if (getFieldTypes() && getFieldTypes()->size() != getFields().size())
    return emitOpError("needs a type for each field");
  if (getSpelling().has_value() != (getFieldTypes() || getMembers()))
    return emitOpError("needs a spelling if, and only if, it has field types or members");
  for (ArrayAttr hooks : {getPreHooksAttr(), getHooksAttr()})
    for (Attribute hook : itemsOf(hooks))
      if (!getMethods().contains(cast<StringAttr>(hook)))
        return emitOpError() << "has no method for the hook " << hook;
  return success();
}

LogicalResult ClassOp::verifySymbolUses(SymbolTableCollection &symbols) {
  for (NamedAttribute method : getMethods()) {
    auto symbol = dyn_cast<FlatSymbolRefAttr>(method.getValue());
    if (!symbol)
      return emitOpError() << "needs a symbol for the method " << method.getName();
    if (!resolve<FunctionOpInterface>(*this, symbols, symbol.getAttr(), "function"))
      return failure();
  }
  for (Attribute values : std::array<Attribute, 2>{getConstantsAttr(), getMembersAttr()})
    if (values && failed(verifyConstant(*this, symbols, values)))
      return failure();
  return success();
}

LogicalResult GlobalOp::verify() {
  if (!isa<ObjectType, ListType, DictType>(getType()))
    return emitOpError("must be an object, a list or a dictionary");
  if (isa<DictType>(getType()) && getItems().size() % 2 != 0)
    return emitOpError("needs a value for each key");
  return success();
}

LogicalResult GlobalOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (auto object = dyn_cast<ObjectType>(getType())) {
    auto type = resolve<ClassOp>(*this, symbols, StringAttr::get(getContext(), object.getName()),
                                 "ts.class");
    if (!type)
      return failure();
    if (type.getFields().size() != getItems().size())
      return emitOpError("needs a value for each field of its class");
  }
  return verifyConstant(*this, symbols, getItems());
}

//===-- Values --------------------------------------------------------------------------------===//

LogicalResult ConstantOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyConstant(*this, symbols, getValue());
}

LogicalResult BuildOp::verify() {
  size_t count = getItems().size();
  bool fits = TypeSwitch<Type, bool>(getType())
                  .Case([&](TupleType tuple) { return tuple.size() == count; })
                  .Case([](ListType) { return true; })
                  .Case([&](DictType) { return count % 2 == 0; })
                  .Case<ObjectType, AnyType>([&](auto) { return count == 0; })
                  .Default([](Type) { return false; });
  if (!fits)
    return emitOpError() << "cannot make " << getType() << " of " << count << " items";
  return success();
}

LogicalResult UnpackOp::verify() {
  auto tuple = dyn_cast<TupleType>(getSequence().getType());
  if (tuple && tuple.size() != getNumResults())
    return emitOpError() << "must give " << tuple.size() << " items";
  return success();
}

//===-- Calls and control flow ----------------------------------------------------------------===//

LogicalResult OperatorCallOp::verify() {
  if (itemsOf(getKeywordsAttr()).size() > getArguments().size())
    return emitOpError("has more keywords than arguments");
  return success();
}

LogicalResult MethodCallOp::verify() {
  if (getArguments().empty())
    return emitOpError("needs an object to call");
  if (getWith() && getCallee() != "__enter__" && getCallee() != "__exit__")
    return emitOpError("of a `with` statement must call __enter__ or __exit__");
  return success();
}

LogicalResult InvokeOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto callee = resolve<FunctionOpInterface>(*this, symbols, getCalleeAttr().getAttr(), "function");
  if (!callee)
    return failure();
  if (callee.getNumArguments() != getArguments().size())
    return emitOpError() << "must pass " << callee.getNumArguments() << " arguments";
  ArrayRef<Type> given = callee.getResultTypes();
  if (auto tuple = dyn_cast_if_present<TupleType>(given.size() == 1 ? given[0] : Type());
      tuple && getNumResults() > 1)
    given = tuple.getTypes();
  if (getNumResults() > 0 && getNumResults() != given.size())
    return emitOpError() << "must give " << given.size() << " results";
  return success();
}

static LogicalResult verifyYield(Operation *op, Region &region, size_t count) {
  auto yield = region.front().empty() ? nullptr : dyn_cast<YieldOp>(region.front().back());
  if (!yield || yield.getValues().size() != count)
    return op->emitOpError() << "must yield " << count << " values";
  return success();
}

LogicalResult IfOp::verify() {
  return success(succeeded(verifyYield(*this, getThenRegion(), getNumResults())) &&
                 succeeded(verifyYield(*this, getElseRegion(), getNumResults())));
}

LogicalResult LoopOp::verify() {
  size_t carried = getNumResults();
  if (getInitial().size() != carried || getBody()->getNumArguments() != carried + 1)
    return emitOpError() << "must carry " << carried << " values";
  if (failed(verifyYield(*this, getBodyRegion(), carried + 1)))
    return failure();
  if (!getBody()->getArgument(0).getType().isInteger(64) ||
      !getBody()->back().getOperand(0).getType().isInteger(1))
    return emitOpError("must count in i64, and yield a condition first");
  return success();
}

LogicalResult YieldOp::verify() {
  Operation *parent = (*this)->getParentOp();
  if (auto function = dyn_cast<FunctionOpInterface>(parent))
    return function.getNumResults() == getValues().size()
               ? success()
               : emitOpError() << "must give the function's " << function.getNumResults()
                               << " results";
  return isa<IfOp, LoopOp>(parent) ? success()
                                   : emitOpError("must end a function, a ts.if or a ts.loop");
}

} // namespace quench::ts
