// Definitions of the ts dialect. Verifiers.cpp has the operations' rules.
#include "dialects/ts/Ts.h"

#include "dialects/DeclaredAttribute.h"
#include "dialects/ts/Definitions.h"
#include "dialects/ts/Implicits.h"
#include "dialects/ts/Options.h"
#include "dialects/ts/Unchecked.h"
#include "dialects/ts/UsersFunctions.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "dialects/ts/TsDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/ts/TsTypes.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/ts/TsAttributes.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/ts/TsOps.cpp.inc"

namespace quench::ts {

void TsDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "dialects/ts/TsTypes.cpp.inc"
      >();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/ts/TsAttributes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/ts/TsOps.cpp.inc"
      >();
}

LogicalResult TsDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  constexpr auto module = isOp<ModuleOp>;
  constexpr auto isOurs = [](Operation *op) {
    return isa_and_present<TsDialect>(op->getDialect());
  };
  static constexpr DeclaredAttribute declared[] = {
      {kRootAttribute, module, isAttr<FlatSymbolRefAttr>, "a symbol on a module"},
      {kExtraFilesAttribute, module, isArrayOf<StringAttr>, "strings on a module"},
      {kKeptAttributesAttribute, module, isArrayOf<StringAttr>, "strings on a module"},
      {kUncheckedAttribute, module, isAttr<UnitAttr>, "a unit on a module"},
      {kEagerAttribute, module, isAttr<UnitAttr>, "a unit on a module"},
      {kFastPrecisionAttribute, module, isAttr<UnitAttr>, "a unit on a module"},
      {kSideExitAttribute, module, isAttr<StringAttr>, "a string on a module"},
      {kDebugAttribute, module, isAttr<UnitAttr>, "a unit on a module"},
      {kOperatorsAttribute, module, isAttr<DictionaryAttr>, "a dictionary on a module"},
      {kInPlaceAttribute, module, isAttr<DictionaryAttr>, "a dictionary on a module"},
      {kInPlaceViewAttribute, module, isAttr<DictionaryAttr>, "a dictionary on a module"},
      {kOutAttribute, module, isAttr<DictionaryAttr>, "a dictionary on a module"},
      {kImplicitsAttribute, module, isAttr<DictionaryAttr>, "a dictionary on a module"},
      {kGradientRulesAttribute, module, isAttr<DictionaryAttr>, "a dictionary on a module"},
      {kTagsAttribute, module, isAttr<DictionaryAttr>, "a dictionary on a module"},
      {kVariantsAttribute, isOp<func::FuncOp>, isAttr<DictionaryAttr>,
       "a dictionary on a function"},
      {kWithoutSchemaAttribute, isOp<func::FuncOp>, isAttr<UnitAttr>, "a unit on a function"},
      {kTableAttribute, isOp<GlobalOp>, isAttr<UnitAttr>, "a unit on a ts.global"},
      {kPartAttribute, isOp<GlobalOp>, isAttr<UnitAttr>, "a unit on a ts.global"},
      {kPrintedAttribute, isOurs, isAttr<ArrayAttr>, "an array on an operation of ts"},
  };
  if (failed(verifyDeclared(declared, op, attribute)))
    return failure();
  if (attribute.getName() == kRootAttribute &&
      !cast<ModuleOp>(op).lookupSymbol<GlobalOp>(cast<FlatSymbolRefAttr>(attribute.getValue())))
    return op->emitError() << attribute.getName() << " must name a ts.global";
  return success();
}

LogicalResult TsDialect::verifyRegionArgAttribute(Operation *op, unsigned, unsigned,
                                                  NamedAttribute attribute) {
  constexpr auto function = isOp<func::FuncOp>;
  static constexpr DeclaredAttribute declared[] = {
      {kNameAttribute, function, isAttr<StringAttr>, "a string"},
      {kInputTypeAttribute, function, isAttr<StringAttr>, "a string"},
      {kDefaultAttribute, function, isAttr<Attribute>, "on a function's argument"},
      {kPrintedAttribute, function, isAttr<UnitAttr, DenseI64ArrayAttr, ArrayAttr>,
       "a printed type"},
  };
  return verifyDeclared(declared, op, attribute);
}

bool isValueType(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return complex.getElementType().isF64();
  return type.isSignlessInteger(1) || type.isSignlessInteger(64) ||
         isa<Float64Type, NoneType, TupleType>(type) || isa<TsDialect>(type.getDialect());
}

static std::string spell(StringRef name, ArrayRef<Type> arguments) {
  auto spelled = llvm::map_range(arguments, [](Type type) { return ts::spell(type); });
  return (name + "[" + llvm::join(llvm::to_vector(spelled), ", ") + "]").str();
}

std::string spell(Type type) {
  return TypeSwitch<Type, std::string>(type)
      .Case([](IntegerType integer) { return integer.getWidth() == 1 ? "bool" : "int"; })
      .Case([](FloatType) { return "float"; })
      .Case([](ComplexType) { return "complex"; })
      .Case([](NoneType) { return "None"; })
      .Case([](TensorType) { return "Tensor"; })
      .Case([](StrType) { return "str"; })
      .Case([](NumberType) { return "number"; })
      .Case([](DeviceType) { return "Device"; })
      .Case<ObjectType, OpaqueType>([](auto named) { return named.getName().str(); })
      .Case([](ListType list) { return spell("List", list.getElement()); })
      .Case([](DictType dict) { return spell("Dict", {dict.getKey(), dict.getValue()}); })
      .Case([](TupleType tuple) { return spell("Tuple", tuple.getTypes()); })
      .Case([](UnionType choice) {
        ArrayRef<Type> members = choice.getMembers();
        if (members.size() == 2 && isa<NoneType>(members[1]))
          return spell("Optional", members[0]);
        return spell("Union", members);
      })
      .Default([](Type) { return "Any"; });
}

} // namespace quench::ts
