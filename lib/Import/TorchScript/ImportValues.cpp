// Translates types, classes and saved values.
#include "lib/Import/TorchScript/DeadCode.h"
#include "lib/Import/TorchScript/DeadDraws.h"
#include "lib/Import/TorchScript/Encodings.h"
#include "lib/Import/TorchScript/Importer.h"
#include "lib/Import/TorchScript/Loading/Fits.h"
#include "lib/Import/TorchScript/PackedWeights.h"
#include "lib/Support/DType.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <ATen/core/enum_type.h>
#include <torch/csrc/jit/api/function_impl.h>

namespace quench {

using llvm::ArrayRef;
using llvm::SmallVector;
using llvm::StringRef;

std::string operatorName(const c10::FunctionSchema &schema) {
  return schema.name() + (schema.overload_name().empty() ? "" : ".") + schema.overload_name();
}

Importer::Importer(mlir::MLIRContext *context) : context(context), declarations(context) {}

mlir::OwningOpRef<mlir::ModuleOp> Importer::finish(DeadCode deadCode) {
  bool hasSeed = false;
  for (size_t index = 0; index < pending.size(); ++index) { // Each may mention more.
    hasSeed |= isSeeded(pending[index].graph);
    define(pending[index]);
    // Last, as states of format 1 rely on the numbers of what the code itself mentions.
    for (; index + 1 == pending.size() && !undescribed.empty(); undescribed.pop_front())
      describeClass(undescribed.front().first, undescribed.front().second);
  }
  // Those numbers count what dead code mentions, too.
  for (PendingFunction function : std::vector(pending.begin(), pending.end())) {
    bool isPruned = deadCode == DeadCode::Remove && removeDeadCode(function.graph);
    if (auto pruned = hasSeed ? withoutDeadDraws(*function.graph) : nullptr)
      function.graph = pruned;
    else if (!isPruned)
      continue;
    declarations.module().lookupSymbol(function.name)->erase();
    define(function);
  }
  return declarations.takeModule();
}

mlir::FlatSymbolRefAttr Importer::uniqueSymbol(StringRef wanted) {
  unsigned earlier = symbols[wanted]++;
  if (earlier == 0)
    return mlir::FlatSymbolRefAttr::get(context, wanted);
  return uniqueSymbol((wanted + "$" + llvm::Twine(earlier)).str());
}

mlir::FlatSymbolRefAttr Importer::schedule(StringRef name, std::shared_ptr<jit::Graph> graph,
                                           const c10::FunctionSchema *schema) {
  return pending.emplace_back(uniqueSymbol(name), std::move(graph), schema).name;
}

mlir::FlatSymbolRefAttr Importer::function(jit::Function &function) {
  if (!functions.contains(&function)) {
    function.ensure_defined();
    functions[&function] = schedule(function.qualname().qualifiedName(),
                                    jit::toGraphFunction(function).graph(), &function.getSchema());
  }
  return functions[&function];
}

void Importer::declareClass(const c10::NamedTypePtr &type, ArrayRef<StringRef> fields,
                            ArrayRef<mlir::NamedAttribute> methods) {
  std::string name = type->name()->qualifiedName();
  ++symbols[name];
  undescribed.emplace_back(declarations.declareClass(name, fields, methods), type);
}

void Importer::declareClass(const c10::ClassTypePtr &type) {
  SmallVector<StringRef> fields;
  for (const c10::ClassAttribute &attribute : type->getAttributes())
    fields.push_back(attribute.getName());
  mlir::NamedAttrList methods;
  for (const auto *list : {&type->methods(), &type->getForwardPreHooks(), &type->getForwardHooks()})
    for (jit::Function *method : *list)
      if (method->isGraphFunction())
        methods.set(method->name(), function(*method));
  declareClass(type, fields, methods.getAttrs());
}

mlir::Type Importer::type(const c10::TypePtr &type) {
  using Kind = c10::TypeKind;
  mlir::Builder builder(context);
  auto contained = [&] {
    return mapAll(type->containedTypes(), [&](auto &t) { return this->type(t); });
  };
  switch (type->kind()) {
  case Kind::TensorType:
    return ts::TensorType::get(context);
  case Kind::IntType:
  case Kind::SymIntType:
  case Kind::ScalarTypeType:
  case Kind::LayoutType:
  case Kind::MemoryFormatType:
  case Kind::QSchemeType:
    return builder.getI64Type();
  case Kind::FloatType:
    return builder.getF64Type();
  case Kind::ComplexType:
    return mlir::ComplexType::get(builder.getF64Type());
  case Kind::BoolType:
    return builder.getI1Type();
  case Kind::NoneType:
    return builder.getNoneType();
  case Kind::NumberType:
    return ts::NumberType::get(context);
  case Kind::StringType:
    return ts::StrType::get(context);
  case Kind::DeviceObjType:
    return ts::DeviceType::get(context);
  case Kind::AnyType:
  case Kind::InterfaceType:
    return ts::AnyType::get(context);
  case Kind::FutureType: // A forked call has finished by the time that `fork` returns.
    return contained()[0];
  case Kind::ListType:
    return ts::ListType::get(context, contained()[0]);
  case Kind::DictType:
    return ts::DictType::get(context, contained()[0], contained()[1]);
  case Kind::TupleType:
    return builder.getTupleType(contained());
  case Kind::OptionalType:
    return ts::UnionType::get(
        context,
        {this->type(type->expectRef<c10::OptionalType>().getElementType()), builder.getNoneType()});
  case Kind::UnionType:
    return ts::UnionType::get(context, contained());
  case Kind::ClassType:
    if (isPackedWeights(type->expectRef<c10::ClassType>()))
      return ts::AnyType::get(context);
    if (type->annotation_str() == "__torch__.torch.classes.profiler._RecordFunction")
      return ts::TensorType::get(context); // As the profiler's older operators have it.
    if (classes.insert(type->annotation_str()).second)
      declareClass(type->expect<c10::ClassType>());
    return ts::ObjectType::get(context, type->annotation_str());
  case Kind::EnumType: { // Each member is a saved object.
    std::string name = type->expectRef<c10::EnumType>().qualifiedClassName().qualifiedName();
    if (classes.insert(name).second)
      declareClass(type->expect<c10::EnumType>(), {"name", "value"}, {});
    return ts::ObjectType::get(context, name);
  }
  default:
    return ts::OpaqueType::get(context, type->annotation_str());
  }
}

mlir::Attribute Importer::encoded(StringRef encoding, const c10::IValue &value) {
  auto [known, isNew] = tensors.try_emplace(value.internalToPointer());
  if (isNew) {
    identified.push_back(value);
    known->second = declarations.getDictionaryAttr({{encoding, constants(partsOf(value))}});
  }
  return known->second;
}

mlir::Attribute Importer::tensor(const at::Tensor &tensor) {
  if (!tensor.defined())
    return mlir::UnitAttr::get(context);
  if (StringRef encoding = encodingOf(tensor); !encoding.empty())
    return encoded(encoding, tensor);
  auto dtype = static_cast<int>(tensor.scalar_type());
  const char *name = runtime::dtypeName(dtype);
  if (!name || tensor.layout() != c10::kStrided || tensor.is_conj() || tensor.is_neg() ||
      tensor.dim() > QUENCH_MAX_RANK)
    return ts::OpaqueAttr::get(context, "a saved " + tensor.toString());

  const c10::Storage &storage = tensor.storage();
  auto count = static_cast<int64_t>(storage.nbytes() / tensor.element_size());
  int64_t last = tensor.storage_offset();
  bool outside = last < 0;
  for (auto [size, stride] : llvm::zip(tensor.sizes(), tensor.strides())) {
    int64_t reach = 0;
    outside |= size < 0 || size > runtime::kMaxSize || stride < 0 ||
               llvm::MulOverflow(size - 1, stride, reach) || llvm::AddOverflow(last, reach, last);
  }
  if (outside || (tensor.numel() > 0 && last >= count))
    throw std::runtime_error("a saved tensor reaches outside its data");

  mlir::FlatSymbolRefAttr &symbol = identities[{storage.unsafeGetStorageImpl(), name}];
  if (!symbol)
    symbol = declarations.storage(uniqueSymbol("storage").getValue(), static_cast<DType>(dtype),
                                  {static_cast<const char *>(storage.data()), storage.nbytes()},
                                  std::make_shared<c10::Storage>(storage));
  auto twin = [&](int64_t number) {
    return declarations.tensor(symbol, tensor.storage_offset(), tensor.sizes().vec(),
                               tensor.strides().vec(), tensor.requires_grad(), number);
  };
  auto [known, isNew] = tensors.try_emplace(tensor.unsafeGetTensorImpl());
  if (isNew) {
    identified.emplace_back(tensor);
    known->second = twin(twinCounts[twin(0)]++);
  }
  return known->second;
}

mlir::ArrayAttr Importer::constants(ArrayRef<c10::IValue> values) {
  return declarations.getArrayAttr(
      mapAll(values, [&](const c10::IValue &value) { return constant(value); }));
}

mlir::Attribute Importer::global(const c10::IValue &value, ArrayRef<c10::IValue> items) {
  mlir::Type valueType = type(value.type());
  mlir::FlatSymbolRefAttr &symbol =
      value.isEnum() ? identities[{nullptr, ts::spell(valueType) + "." + items[0].toStringRef()}]
                     : identities[{value.internalToPointer(), ""}];
  if (!symbol) {
    identified.push_back(value);
    symbol = uniqueSymbol(value.isList() ? "list" : value.isGenericDict() ? "dict" : "object");
    SmallVector<mlir::Attribute> contents;
    for (auto [index, item] : llvm::enumerate(items)) {
      c10::TypePtr declared =
          value.isObject() ? value.toObjectRef().type()->getAttribute(index) : nullptr;
      contents.push_back(!declared || fits(item, declared)
                             ? constant(item)
                             : ts::OpaqueAttr::get(context, "a damaged attribute that should be " +
                                                                declared->annotation_str()));
    }
    declarations.global(symbol.getValue(), valueType, contents);
  }
  return symbol;
}

mlir::Attribute Importer::constant(const c10::IValue &value) {
  mlir::Builder builder(context);
  if (value.isNone())
    return builder.getUnitAttr();
  if (value.isBool())
    return builder.getBoolAttr(value.toBool());
  if (value.isInt())
    return builder.getI64IntegerAttr(value.toInt());
  if (value.isDouble())
    return builder.getF64FloatAttr(value.toDouble());
  if (value.isComplexDouble())
    return builder.getDenseF64ArrayAttr(
        {value.toComplexDouble().real(), value.toComplexDouble().imag()});
  if (value.isString())
    return builder.getStringAttr(value.toStringRef());
  if (value.isDevice())
    return ts::DeviceAttr::get(context, static_cast<int32_t>(value.toDevice().type()) << 8 |
                                            (value.toDevice().index() + 1));
  if (value.isTensor())
    return tensor(value.toTensor());
  if (value.isGenerator())
    return encoded("generator", value);
  if (value.isTuple())
    return ts::TupleAttr::get(context, constants(value.toTupleRef().elements().vec()));
  if (value.isList())
    return global(value, value.toListRef().vec());
  if (value.isEnum())
    return global(value, {value.toEnumHolder()->name(), value.toEnumHolder()->value()});
  if (value.isObject() && !value.isCustomClass())
    return global(value, value.toObjectRef().slots());
  if (value.isCustomClass())
    if (std::optional<c10::IValue> parts = unpackWeights(value))
      return constant(*parts);
  if (value.isGenericDict()) {
    std::vector<c10::IValue> items;
    for (const auto &entry : value.toGenericDict())
      items.insert(items.end(), {entry.key(), entry.value()});
    return global(value, items);
  }
  return ts::OpaqueAttr::get(context, "a value of type " + value.type()->annotation_str());
}

} // namespace quench
