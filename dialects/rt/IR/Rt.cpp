// Definitions and syntax of the rt dialect. Verifiers.cpp has its rules.
#include "dialects/rt/IR/Rt.h"

#include "lib/Abi/Layout.h"
#include "lib/Support/DType.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace quench::rt {

constexpr std::array<StringLiteral, QUENCH_COMPLEX + 1> kKindNames{
    "none",   "bool",   "int",  "float", "default", "device", "module", "",
    "tensor", "string", "list", "tuple", "dict",    "object", "complex"};

StringRef kindName(uint32_t kind) { return kind < kKindNames.size() ? kKindNames[kind] : ""; }

/// A kind and a detail, as in `int`, `tuple<3>` and `tensor<f32, 2>`.
static void printTag(OpAsmPrinter &printer, Operation *, IntegerAttr kind, IntegerAttr detail) {
  printer << kindName(kind.getInt());
  if (int64_t number = detail.getInt(); kind.getInt() == QUENCH_TENSOR)
    printer << '<' << runtime::dtypeName(number & 0xff) << ", " << (number >> 8) << '>';
  else if (number != 0)
    printer << '<' << number << '>';
}

static ParseResult parseTensorDetail(OpAsmParser &parser, int32_t &detail) {
  StringRef name;
  int32_t rank = 0;
  if (parser.parseLess() || parser.parseKeyword(&name) || parser.parseComma() ||
      parser.parseInteger(rank) || parser.parseGreater())
    return failure();
  std::optional<DType> dtype = parseDType(name);
  if (!dtype)
    return parser.emitError(parser.getNameLoc()) << "has the unknown dtype '" << name << "'";
  detail = runtime::tensorDetail(*dtype, rank);
  return success();
}

static ParseResult parseTag(OpAsmParser &parser, IntegerAttr &kind, IntegerAttr &detail) {
  StringRef name;
  if (parser.parseKeyword(&name))
    return failure();
  auto number = static_cast<int32_t>(llvm::find(kKindNames, name) - kKindNames.begin());
  if (kindName(number).empty())
    return parser.emitError(parser.getNameLoc()) << "has the unknown kind '" << name << "'";
  int32_t value = 0;
  if (number == QUENCH_TENSOR ? failed(parseTensorDetail(parser, value))
                              : succeeded(parser.parseOptionalLess()) &&
                                    (parser.parseInteger(value) || parser.parseGreater()))
    return failure();
  kind = parser.getBuilder().getI32IntegerAttr(number);
  detail = parser.getBuilder().getI32IntegerAttr(value);
  return success();
}

} // namespace quench::rt

#include "dialects/rt/IR/RtDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/rt/IR/RtTypes.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/rt/IR/RtAttributes.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/rt/IR/RtOps.cpp.inc"

namespace quench::rt {

void RtDialect::initialize() {
  addTypes<AnyType, ObjectType>();
  addAttributes<ParameterAttr, ClassAttr, MethodAttr>();
  addOperations<
#define GET_OP_LIST
#include "dialects/rt/IR/RtOps.cpp.inc"
      >();
}

SmallVector<MethodAttr> methodsOf(Operation *module) {
  auto all = module->getAttrOfType<ArrayAttr>(kMethodsAttribute);
  return all ? llvm::to_vector(all.getAsRange<MethodAttr>()) : SmallVector<MethodAttr>();
}

bool isArgument(Value value) {
  auto unboxed = value.getDefiningOp<UnboxOp>();
  auto box = unboxed ? dyn_cast<BlockArgument>(Value(unboxed.getBox())) : nullptr;
  return box && isa_and_present<FunctionOpInterface>(box.getOwner()->getParentOp());
}

/// A kernel for a CPU has further arguments, which the runtime supplies.
LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &tables) {
  auto kernel = tables.lookupNearestSymbolFrom<FunctionOpInterface>(*this, getKernelAttr());
  if (!kernel || !kernel->hasAttr(kKernelAttribute))
    return emitOpError() << "needs a kernel, and " << getKernelAttr() << " is none";
  auto fits = [](auto pair) {
    auto [given, taken] = pair;
    return isa<nd::TensorType>(given) ? isa<MemRefType>(taken) : given == taken;
  };
  if (getArguments().size() > kernel.getNumArguments() ||
      !llvm::all_of(llvm::zip(getArguments().getTypes(), kernel.getArgumentTypes()), fits))
    return emitOpError("has arguments that its kernel does not take");
  if (getStages() && !getRows())
    return emitOpError("needs rows for its stages");
  return success();
}

void CallOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  effects.emplace_back(MemoryEffects::Read::get());
  if (!getPure())
    effects.emplace_back(MemoryEffects::Write::get());
  else if (getResult() && getService().starts_with("new_")) // Two new lists are never one.
    effects.emplace_back(MemoryEffects::Allocate::get(), getOperation()->getOpResult(0));
}

} // namespace quench::rt
