// Walks the host program, and lowers the operations that need no kernel.
#include "conversions/NdToLinalg/Elements.h"
#include "conversions/NdToLinalg/Lowering.h"
#include "conversions/Passes.h"
#include "dialects/kernel/IR/Target.h"
#include "dialects/kernel/Transforms/Allocation.h"
#include "dialects/nd/Analysis/Reshapes.h"
#include "dialects/nd/Transforms/Strides/TorchLayouts.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Support/DType.h"
#include "lib/Support/SourceLines.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "llvm/ADT/TypeSwitch.h"

namespace quench {
#define GEN_PASS_DEF_NDTOLINALG
#include "conversions/Passes.h.inc"
} // namespace quench

using namespace mlir;

namespace quench::lowering {

static bool isReplaced(Operation *op) {
  return isa<nd::NdDialect>(op->getDialect()) && !isa<nd::ConstantOp>(op);
}

static Elements::Storage storageFor(const Target &target) {
  if (target.isGpu())
    return Elements::OnGpu;
  return target.common().convertsHalves() ? Elements::WithHalves : Elements::Portable;
}

Lowering::Lowering(ModuleOp module, const Target &target)
    : module(module), cpu(target.cpus.back()), onGpu(target.isGpu()), storage(storageFor(target)),
      groups(module), observed(module, groups), b(module.getLoc(), module.getContext()) {}

void Lowering::run() {
  std::vector<Operation *> ops;
  module.walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
  for (Operation *op : llvm::drop_begin(ops)) {
    b.setLoc(op->getLoc());
    b.setInsertionPoint(op);
    lower(op);
  }
  for (Operation *op : llvm::reverse(ops))
    if (isReplaced(op) && op->use_empty())
      op->erase();
}

void Lowering::lower(Operation *op) {
  if (kernel::fusionOf(op) == kernel::Fusion::Banded)
    return deferPad(cast<nd::PadOp>(op));
  if (nd::isNewTensor(op))
    return kernel::isStored(op) && !memory.contains(op->getResult(0)) ? lowerNewTensor(op) : void();
  TypeSwitch<Operation *>(op)
      .Case([&](nd::ViewOp view) { lowerView(view); })
      .Case([&](nd::ReshapeOp reshape) { lowerReshape(reshape); })
      .Case([&](nd::ReinterpretOp bytes) {
        Value source = bytes.getSource();
        bool strict = observed.of(source) || rt::isArgument(nd::rootOf(source));
        Strided result = callService("reinterpret", source,
                                     {dtypeOf(bytes.getType().getElementType()), strict}, bytes);
        memory[bytes] = result;
      })
      .Case([&](nd::CopyOp copy) { lowerCopy(copy); })
      .Case([&](nd::ScatterOp scatter) { lowerScatter(scatter); })
      .Case<nd::LoadOp, nd::StoreOp>(
          [&](auto access) { lowerElementAccess(op, access.getIndices()); })
      .Case([&](nd::CastOp same) { forward(same.getSource(), same); })
      .Case([&](nd::ContiguousOp contiguous) { lowerContiguous(contiguous); })
      .Case<nd::SizeOp, nd::StrideOp>(
          [&](auto query) { query.getTensorMutable().set(handleOf(query.getTensor())); })
      .Default([&](Operation *) {
        for (OpOperand &use : op->getOpOperands())
          if (nd::isTensor(use.get()))
            use.set(handleOf(use.get()));
        for (Value result : op->getResults())
          adopt(result);
        for (Region &region : op->getRegions())
          for (Value argument : region.getArguments())
            adopt(argument);
      });
}

Polynomials Lowering::polynomials(ValueRange values) {
  return llvm::map_to_vector<4>(values, [&](Value value) { return symbols.of(value); });
}

Polynomials Lowering::sizesOf(Value tensor) {
  std::optional<Polynomials> listed = nd::sizesOf(tensor, symbols);
  return listed ? *listed : memory.at(tensor).sizes;
}

/// The strides of a tensor that was laid out elsewhere are read from its handle.
Strided Lowering::opened(Value handle, Polynomials sizes) {
  Polynomials strides(sizes.size());
  for (size_t d = sizes.size(); d-- > 0;) {
    Polynomial::Symbol symbol = symbols.add(b.create<nd::StrideOp>(handle, d));
    readStrides.insert(symbol);
    strides[d] = Polynomial::symbol(symbol);
  }
  return {handle, 0, std::move(sizes), strides};
}

void Lowering::adopt(Value handle) {
  if (!nd::isTensor(handle))
    return;
  b.setInsertionPointAfterValue(handle);
  Polynomials sizes;
  for (auto [d, size] : llvm::enumerate(nd::typeOf(handle).getShape()))
    sizes.push_back(ShapedType::isDynamic(size) ? symbols.of(b.create<nd::SizeOp>(handle, d))
                                                : size);
  Operation *source = handle.getDefiningOp();
  memory[handle] =
      source && (isa<nd::ConstantOp>(source) || source->hasAttr(nd::kRowMajorAttribute))
          ? Strided{handle, 0, sizes, denseStrides(sizes)}
          : opened(handle, sizes);
  whole.insert(handle);
}

Value Lowering::handleOf(Value tensor) {
  const Strided &strided = memory.at(tensor);
  if (whole.contains(tensor) && strided.handle.getType() == tensor.getType())
    return strided.handle;
  SmallVector<Value> sizes = symbols.emit(b, strided.sizes);
  if (!whole.contains(tensor))
    return b.create<rt::AliasOp>(tensor.getType(), strided.handle, symbols.emit(b, strided.offset),
                                 sizes, symbols.emit(b, strided.strides));
  SmallVector<Value> dynamic;
  for (auto [size, fixed] : llvm::zip(sizes, nd::typeOf(tensor).getShape()))
    if (ShapedType::isDynamic(fixed))
      dynamic.push_back(size);
  return b.create<nd::CastOp>(tensor.getType(), strided.handle, dynamic);
}

Value Lowering::boxOf(Value tensor) {
  nd::TensorType type = nd::typeOf(tensor);
  return b.create<rt::BoxOp>(handleOf(tensor), QUENCH_TENSOR,
                             runtime::tensorDetail(dtypeOf(type.getElementType()), type.getRank()));
}

Strided Lowering::callService(StringRef name, ValueRange tensors, ArrayRef<Polynomial> integers,
                              Value result) {
  auto boxes = llvm::map_to_vector(tensors, [&](Value tensor) { return boxOf(tensor); });
  for (Value integer : symbols.emit(b, integers))
    boxes.push_back(b.create<rt::BoxOp>(integer, QUENCH_INT, 0));
  Value box = b.create<rt::CallOp>(b.getType<rt::AnyType>(), name, boxes, false).getResult();
  whole.insert(result);
  return opened(b.create<rt::UnboxOp>(result.getType(), box), sizesOf(result));
}

Strided Lowering::allocate(Type element, const Polynomials &sizes, ArrayRef<unsigned> order) {
  return kernel::allocate(b, symbols, element, sizes, order);
}

/// The operation itself, or the only user of its result if that can take over its memory.
nd::MapOp Lowering::likeThatLaysOut(Operation *op) const {
  auto laysOut = [&](nd::MapOp map) { return map && map.countModels() && observed.of(map); };
  if (auto map = dyn_cast<nd::MapOp>(op); laysOut(map))
    return map;
  auto user = op->hasOneUse() ? dyn_cast<nd::MapOp>(*op->user_begin()) : nullptr;
  bool takesOver = laysOut(user) && user->getBlock() == op->getBlock() &&
                   user.getType() == op->getResult(0).getType() &&
                   memory.contains(user.getInputs()[0]) && kernel::isStored(user);
  return takesOver ? user : nullptr;
}

Strided Lowering::allocateResult(Operation *op) {
  Value result = op->getResult(0);
  Type element = nd::typeOf(result).getElementType();
  nd::MapOp like = likeThatLaysOut(op);
  Strided strided =
      like ? callService("allocate_like", like.getInputs()[0], {dtypeOf(element)}, result)
           : allocate(element, sizesOf(result), kernel::layoutOf(op));
  if (like && like != op) {
    memory[like] = strided;
    whole.insert(like);
  }
  whole.insert(result);
  return memory[result] = strided;
}

void Lowering::lowerDeviceCall(nd::DeviceCallOp op) {
  allocateResult(op);
  SmallVector<Value> boxes{boxOf(op)};
  for (Value input : op.getInputs())
    boxes.push_back(boxOf(input));
  for (Value number : op.getNumbers()) {
    Type type = number.getType();
    QuenchKind kind = type.isF64() ? QUENCH_FLOAT : type.isInteger(1) ? QUENCH_BOOL : QUENCH_INT;
    boxes.push_back(b.create<rt::BoxOp>(number, kind, 0));
  }
  SetVector<Attribute> carried;
  if (auto earlier = module->getAttrOfType<ArrayAttr>(rt::kDeviceKernelsAttribute))
    carried.insert_range(earlier);
  auto addText = [&](StringRef text) {
    boxes.push_back(b.create<rt::BoxOp>(b.create<rt::StringOp>(text), QUENCH_STRING, 0));
  };
  for (auto name : op.getKernels().getAsRange<StringAttr>()) {
    addText(name);
    if (!name.empty())
      carried.insert(name);
  }
  addText(traceback(op.getLoc()));
  module->setAttr(rt::kDeviceKernelsAttribute, b.getArrayAttr(carried.getArrayRef()));
  b.create<rt::CallOp>(b.getType<rt::AnyType>(), op.getService(), boxes, /*pure=*/false);
}

void Lowering::lowerView(nd::ViewOp op) {
  auto source = memory.find(op.getSource());
  if (source == memory.end())
    return;
  Access access = Access::identity(op.getType().getRank());
  Linear address =
      source->second.address(access.through(op.getMap(), polynomials(op.getSymbols())));
  Strided view{source->second.handle, address.offset, sizesOf(op), address.steps};
  if (observed.of(op))
    setAddedStrides(op, view.sizes, view.strides);
  memory[op] = view;
}

void Lowering::forward(Value source, Value result) {
  if (!memory.contains(source))
    return;
  memory.try_emplace(result, Strided(memory[source]));
  if (whole.contains(source))
    whole.insert(result);
}

bool Lowering::hasDynamicStrides(const Strided &tensor) const {
  return llvm::any_of(tensor.strides, [&](const Polynomial &stride) {
    return llvm::any_of(stride.terms(), [&](const Polynomial::Term &term) {
      return llvm::any_of(term.factors, [&](auto symbol) { return readStrides.contains(symbol); });
    });
  });
}

/// Nobody can tell that this does nothing, unless strides are observed or the caller gets them.
void Lowering::lowerContiguous(nd::ContiguousOp op) {
  Value source = op.getSource();
  const Strided &strided = memory.at(source);
  bool isObserved = observed.of(source);
  if (nd::StrideRule rule = nd::ruleOf(op); rule != nd::StrideRule::Contiguous) {
    if (!isObserved && (!groups.isReturned(op) || !rt::isArgument(nd::rootOf(source))))
      return forward(source, op);
    Strided result = callService("to_format", source, {rule == nd::StrideRule::ToChannelsLast}, op);
    memory[op] = result;
    return;
  }
  if (!isObserved && (!groups.isReturned(op) || strided.strides == denseStrides(strided.sizes)))
    return forward(source, op);
  Strided result = callService("contiguous", source, {}, op);
  memory[op] = result;
}

void Lowering::lowerReshape(nd::ReshapeOp op) {
  Strided source = memory.at(op.getSource());
  Polynomials sizes = sizesOf(op);
  bool isObserved = observed.of(op);

  Strided result;
  if (std::optional<Polynomials> strides = source.stridesFor(sizes)) {
    result = {source.handle, source.offset, sizes, *strides};
  } else if (isObserved || hasDynamicStrides(source)) {
    // Strides that we chose are no reason for an error that PyTorch's would not give.
    sizes.insert(sizes.begin(),
                 op.getStrict() && (isObserved || rt::isArgument(nd::rootOf(op.getSource()))));
    result = callService("reshape", op.getSource(), sizes, op);
  } else {
    Strided copy = allocate(op.getType().getElementType(), source.sizes);
    write(expressionOf(op.getSource()), copy.handle, copy.address());
    result = {copy.handle, 0, sizes, denseStrides(sizes)};
  }
  memory[op] = result;
}

void Lowering::lowerElementAccess(Operation *op, ValueRange indices) {
  const Strided &tensor = memory.at(op->getOperand(0));
  Polynomial address = tensor.offset;
  for (auto [index, stride] : llvm::zip_equal(polynomials(indices), tensor.strides))
    address = address + index * stride;
  Value offset = symbols.emit(b, address);
  Type element = nd::typeOf(tensor.handle).getElementType();
  Elements elements(b, Elements::Portable);
  if (auto store = dyn_cast<nd::StoreOp>(op)) {
    Value value = elements.convert(store.getValue(), store.getValue().getType(), element);
    b.create<rt::StoreOp>(tensor.handle, offset, elements.encode(value, element));
    return;
  }
  Value stored = b.create<rt::LoadOp>(elements.storedType(element), tensor.handle, offset);
  op->getResult(0).replaceAllUsesWith(
      elements.convert(elements.decode(stored, element), element, op->getResult(0).getType()));
}

namespace {

struct NdToLinalg : impl::NdToLinalgBase<NdToLinalg> {
  void runOnOperation() override {
    Lowering(getOperation(), kernel::targetOf(getOperation())).run();
  }
};

} // namespace
} // namespace quench::lowering
