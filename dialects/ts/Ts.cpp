// Definitions and verifiers of the ts dialect.
#include "dialects/ts/Ts.h"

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

static LogicalResult verifyYield(Operation *op, Region &region, size_t count) {
  auto yield = dyn_cast<YieldOp>(region.front().back());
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
  return verifyYield(*this, getBodyRegion(), carried + 1);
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
