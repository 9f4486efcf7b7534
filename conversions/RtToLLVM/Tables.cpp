#include "conversions/RtToLLVM/Tables.h"

#include "dialects/kernel/IR/Kernel.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/rt/IR/Rt.h"
#include "dialects/rt/IR/Services.h"
#include "dialects/rt/IR/State.h"
#include "lib/Abi/Grids.h"
#include "lib/Support/InputType.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace quench::host {

using runtime::TypeNode;

constexpr int64_t kImmortal = -1;
constexpr StringLiteral kPlaceholder = "quench_rt_placeholder";

Tables::Tables(ModuleOp module, std::vector<Cpu> cpus)
    : cpus(std::move(cpus)), onGpu(kernel::isForGpu(module)), module(module),
      b(ImplicitLocOpBuilder::atBlockBegin(module.getLoc(), module.getBody())) {
  declare(b.getStringAttr(rt::kWeights));
  declare(placeholder());
  module.walk([&](rt::CallOp call) {
    usesStorages |= rt::seesStorage(call.getService());
    usesAutograd |=
        llvm::is_contained({"record_find", "check_untied", "check_backward"}, call.getService());
  });
}

void Tables::declare(StringAttr name) {
  b.create<LLVM::GlobalOp>(LLVM::LLVMArrayType::get(b.getI8Type(), 0), /*isConstant=*/true,
                           LLVM::Linkage::External, name, Attribute())
      .setVisibility_(LLVM::Visibility::Hidden);
}

StringAttr Tables::placeholder() { return b.getStringAttr(kPlaceholder); }

StringAttr Tables::define(StringRef kind, const Fields &fields, bool isPrivate) {
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  auto initializer = std::make_unique<Block>();
  auto inside = ImplicitLocOpBuilder(b.getLoc(), b.getContext());
  inside.setInsertionPointToEnd(initializer.get());
  SmallVector<Value> values;
  for (const Field &field : fields) {
    if (const auto *number = std::get_if<int64_t>(&field)) {
      values.push_back(inside.create<LLVM::ConstantOp>(b.getI64Type(), *number));
    } else if (const auto *text = std::get_if<std::string>(&field)) {
      values.push_back(
          inside.create<LLVM::ConstantOp>(LLVM::LLVMArrayType::get(b.getI8Type(), text->size() + 1),
                                          b.getStringAttr(*text + '\0')));
    } else if (auto [symbol, offset] = std::get<Address>(field); symbol) {
      Value start = inside.create<LLVM::AddressOfOp>(pointer, symbol.getValue());
      Value bytes = inside.create<LLVM::ConstantOp>(b.getI64Type(), offset);
      values.push_back(inside.create<LLVM::GEPOp>(pointer, b.getI8Type(), start, bytes));
    } else {
      values.push_back(inside.create<LLVM::ZeroOp>(pointer));
    }
  }
  Type type = LLVM::LLVMStructType::getLiteral(b.getContext(),
                                               llvm::to_vector(ValueRange(values).getTypes()));
  Value whole = inside.create<LLVM::PoisonOp>(type);
  for (auto [index, value] : llvm::enumerate(values))
    whole = inside.create<LLVM::InsertValueOp>(whole, value, ArrayRef<int64_t>(index));
  inside.create<LLVM::ReturnOp>(whole);

  StringAttr name = b.getStringAttr(isPrivate ? kind + "." + Twine(count++) : Twine(kind));
  auto global = b.create<LLVM::GlobalOp>(
      type, /*isConstant=*/true, isPrivate ? LLVM::Linkage::Private : LLVM::Linkage::External, name,
      Attribute());
  global.getInitializerRegion().push_back(initializer.release());
  if (!isPrivate)
    global.setVisibility_(LLVM::Visibility::Hidden);
  return name;
}

StringAttr Tables::cString(StringRef text) {
  StringAttr &name = cStrings[text];
  return name = name ? name : define("text", {text.str()});
}

StringAttr Tables::string(StringRef text) {
  StringAttr &name = strings[text];
  return name = name ? name
                     : define("string",
                              {kImmortal, tagOf(QUENCH_STRING, 0), std::ssize(text), text.str()});
}

StringAttr Tables::tensor(ElementsAttr elements) {
  StringAttr &name = tensors[elements];
  if (name)
    return name;
  DType dtype = dtypeOf(elements.getElementType());
  weightBytes = llvm::alignTo(weightBytes, rt::kWeightAlignment);
  Address data{b.getStringAttr(rt::kWeights), static_cast<int64_t>(weightBytes)};
  weightBytes += elements.getNumElements() * runtime::elementBytes(dtype);
  weights.push_back(elements);
  return name = define("tensor",
                       {kImmortal, tagOf(QUENCH_TENSOR, runtime::tensorDetail(dtype, 1)), data,
                        Address{}, Address{}, Address{}, Address{}, Address{}, Address{}, Address{},
                        Address{}, Address{}, elements.getNumElements(), 1});
}

StringAttr Tables::variants(ArrayAttr functions) {
  Fields fields;
  for (FlatSymbolRefAttr function : functions.getAsRange<FlatSymbolRefAttr>())
    fields.push_back(Address{function.getAttr()});
  StringAttr &name = kernels[functions];
  return name = name ? name : define("variants", fields);
}

StringAttr Tables::gpuKernel(Operation *declaration) {
  StringAttr &name = kernels[SymbolTable::getSymbolName(declaration)];
  if (name)
    return name;
  using Role = runtime::GpuKernel::Role;
  auto written = declaration->getAttrOfType<DenseI32ArrayAttr>(kernel::kWrittenAttribute);
  std::string roles;
  for (auto [number, type] : llvm::enumerate(cast<func::FuncOp>(declaration).getArgumentTypes())) {
    bool isRead =
        written && !llvm::is_contained(written.asArrayRef(), static_cast<int32_t>(number));
    roles += !isa<MemRefType>(type) ? Role::Number : isRead ? Role::Read : Role::Written;
  }
  auto grids = declaration->getAttrOfType<ArrayAttr>(kernel::kGridsAttribute);
  Fields fields{Address{cString(roles)}, static_cast<int64_t>(grids.size())};
  for (kernel::GridAttr grid : grids.getAsRange<kernel::GridAttr>())
    fields.insert(fields.end(), {Address{cString(grid.getName())}, grid.getThreads(),
                                 grid.getSharedBytes(), int64_t{grid.getNeedsWarpGroups()},
                                 grid.getReplaces(), Address{grid.getBlocks().getAttr()}});
  return name = define("grids", fields);
}

void Tables::addTransfer(const std::string &where, bool isLoop) {
  transfers[cString(where)] |= isLoop;
}

void Tables::addMethod(rt::MethodAttr method, Fields &fields) {
  Fields parameters, types;
  llvm::StringMap<int64_t> sizeNames;
  auto node = [&](TypeNode::Form form, size_t children, int64_t value = 0, StringRef text = "") {
    types.insert(types.end(),
                 {form, static_cast<int64_t>(children), value, Address{cString(text)}});
  };
  ArrayRef<rt::ClassAttr> classes = method.getClasses();
  std::function<void(const InputType &)> addType = [&](const InputType &type) {
    constexpr QuenchKind kinds[] = {QUENCH_NONE,  QUENCH_BOOL,    QUENCH_INT,
                                    QUENCH_FLOAT, QUENCH_COMPLEX, QUENCH_STRING};
    constexpr TypeNode::Form forms[] = {TypeNode::Tensor, TypeNode::List,   TypeNode::Tuple,
                                        TypeNode::Dict,   TypeNode::Record, TypeNode::Union};
    if (type.kind < InputType::Tensor)
      return node(TypeNode::Exact, 0, kinds[type.kind]);
    if (type.kind == InputType::Device)
      return node(TypeNode::Exact, 0, QUENCH_DEVICE);
    if (type.kind == InputType::Object || type.kind == InputType::Enum) {
      rt::ClassAttr described = classes.consume_front();
      ArrayRef<int32_t> details = described.getDetails();
      bool isEnum = type.kind == InputType::Enum;
      node(isEnum ? TypeNode::Enum : TypeNode::Object, type.keys.size(), details[0],
           described.getName());
      for (size_t i = 0; isEnum && i < details.size(); ++i)
        node(TypeNode::Member, 0, details[i], type.keys[i]);
    } else {
      node(forms[type.kind - InputType::Tensor], type.items.size() + type.sizes.size(), type.dtype);
    }
    for (const InputType::Size &size : type.sizes)
      if (size.name.empty())
        node(size.fixed ? TypeNode::FixedSize : TypeNode::DynamicSize, 0, size.fixed.value_or(0));
      else
        node(TypeNode::NamedSize, 0,
             sizeNames.try_emplace(size.name, sizeNames.size()).first->second, size.name);
    for (auto [index, item] : llvm::enumerate(type.items)) {
      if (!type.keys.empty())
        node(TypeNode::Field, 1, 0, type.keys[index]);
      addType(item);
    }
  };

  for (rt::ParameterAttr parameter : method.getParameters()) {
    StringRef type = parameter.getSpelling();
    parameters.insert(parameters.end(),
                      {Address{cString(parameter.getName())}, Address{cString(type)},
                       int64_t{parameter.getHasDefault()}});
    addType(llvm::cantFail(InputType::parse(type)));
  }
  fields.insert(fields.end(),
                {Address{cString(method.getName())}, Address{define("parameters", parameters)},
                 std::ssize(method.getParameters()), Address{define("types", types)},
                 Address{method.getFunction().getAttr()}});
}

void Tables::finish() {
  auto table = dyn_cast_if_present<ElementsAttr>(module->removeAttr(rt::kAttributeTableAttribute));
  Address attributes{table ? tensor(table) : nullptr};
  module->setAttr(rt::kWeightsAttribute, b.getArrayAttr(weights));
  SmallVector<rt::MethodAttr> methods = rt::methodsOf(module);
  if (methods.empty())
    return;
  Fields fields, variants, places;
  for (rt::MethodAttr method : methods)
    addMethod(method, fields);
  for (const Cpu &cpu : cpus)
    variants.insert(variants.end(), {Address{cString(cpu.name)}, static_cast<int64_t>(cpu.needs)});
  for (auto [where, isLoop] : transfers)
    places.insert(places.end(), {Address{where}, int64_t{isLoop}});
  define("quench_model",
         {Address{define("methods", fields)}, static_cast<int64_t>(methods.size()),
          module->getAttrOfType<IntegerAttr>(rt::kStateSlotsAttribute).getInt(),
          static_cast<int64_t>(llvm::xxh3_64bits(
              module->getAttrOfType<StringAttr>(rt::kStateLayoutAttribute).getValue())),
          Address{b.getStringAttr(rt::kInitializer)}, Address{define("cpus", variants)},
          std::ssize(cpus), static_cast<int64_t>(weightBytes), Address{define("transfers", places)},
          std::ssize(transfers), int64_t{usesStorages}, attributes, int64_t{usesAutograd}},
         /*isPrivate=*/false);
}

} // namespace quench::host
