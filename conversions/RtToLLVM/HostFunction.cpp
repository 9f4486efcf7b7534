#include "conversions/RtToLLVM/HostFunction.h"

#include "dialects/kernel/IR/Kernel.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Support/DType.h"
#include "lib/Support/SourceLines.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace quench::host {
namespace {

using runtime::Dimension;
constexpr int64_t kValueBytes = sizeof(QuenchValue), kDataOffset = sizeof(runtime::Object);

/// Values change their types in place, before any operation is replaced. A tensor or an object is
/// a pointer, and a box is a pair of its tag and its payload.
class HostFunction {
public:
  HostFunction(func::FuncOp function, Tables &tables, SymbolTable &symbols)
      : function(function), tables(tables), symbols(symbols),
        b(function.getLoc(), function.getContext()), i64(b.getI64Type()),
        pointer(b.getType<LLVM::LLVMPointerType>()),
        pair(LLVM::LLVMStructType::getLiteral(b.getContext(), {i64, i64})) {}

  void run() {
    SmallVector<Operation *> ops;
    function.walk([&](Operation *op) { findWrites(op); });
    for (Block &block : function) {
      llvm::for_each(block.getArguments(), [&](Value value) { retype(value); });
      for (Operation &op : block) {
        ops.push_back(&op);
        llvm::for_each(op.getResults(), [&](Value value) { retype(value); });
      }
    }
    LLVM::AllocaOp frame = enter();
    for (Operation *op : ops) {
      b.setInsertionPoint(op);
      b.setLoc(op->getLoc());
      if (isa<rt::RtDialect, nd::NdDialect>(op->getDialect()) || isa<func::ReturnOp>(op))
        replace(op);
    }
    // From the last to the first, as each split moves the rest of a block.
    for (auto [failed, failure] : llvm::reverse(branches))
      branchAfter(failed, failure);
    frame.getArraySizeMutable().set(number(scratchBytes));
    // Most boxes have been taken apart again, and most services give nothing of use.
    for (Block &block : llvm::reverse(function))
      for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
        if (op.use_empty() &&
            isa<LLVM::InsertValueOp, LLVM::PoisonOp, LLVM::LoadOp, LLVM::GEPOp>(op))
          op.erase();
  }

private:
  /// Whether the memory is certainly not the caller's.
  static bool isAllocatedHere(Value tensor) {
    while (isa_and_present<nd::CastOp, rt::AliasOp>(tensor.getDefiningOp()))
      tensor = tensor.getDefiningOp()->getOperand(0);
    return isa_and_present<rt::AllocateOp>(tensor.getDefiningOp());
  }

  void findWrites(Operation *op) {
    SmallVector<OpOperand *> targets;
    if (auto store = dyn_cast<rt::StoreOp>(op))
      targets.push_back(&store.getBaseMutable());
    if (auto launched = dyn_cast<rt::LaunchOp>(op))
      if (auto written = symbols.lookup(launched.getKernel())
                             ->getAttrOfType<DenseI32ArrayAttr>(kernel::kWrittenAttribute))
        for (int32_t number : written.asArrayRef())
          targets.push_back(&launched.getArgumentsMutable()[number]);
    for (OpOperand *target : targets)
      if (!isAllocatedHere(target->get()))
        writes.insert(target);
  }

  /// An inline store, as a loop on the host may write one element in each round.
  void noteWrite(Value tensor) {
    int64_t word = tables.cpus[0].pointerBytes();
    Value owner = load(pointer, tensor, kDataOffset + word);
    Value isOwner =
        b.create<LLVM::ICmpOp>(LLVM::ICmpPredicate::eq, owner, b.create<LLVM::ZeroOp>(pointer));
    store(b.create<LLVM::ConstantOp>(b.getI8Type(), 1),
          b.create<LLVM::SelectOp>(isOwner, tensor, owner), runtime::Tensor::isWrittenOffset(word));
  }

  void retype(Value value) {
    if (auto tensor = dyn_cast<nd::TensorType>(value.getType()))
      details[value] = runtime::tensorDetail(dtypeOf(tensor.getElementType()), tensor.getRank());
    if (rt::isCounted(value.getType()))
      value.setType(isa<rt::AnyType>(value.getType()) ? pair : pointer);
  }

  LLVM::AllocaOp enter() {
    Block &entry = function.front();
    unsigned count = entry.getNumArguments();
    instance = entry.addArgument(pointer, b.getLoc());
    Value arguments = entry.addArgument(pointer, b.getLoc());
    result = entry.addArgument(pointer, b.getLoc());
    b.setInsertionPointToStart(&entry);
    auto frame = b.create<LLVM::AllocaOp>(pointer, b.getI8Type(), number(0), kValueBytes);
    scratch = frame;
    for (unsigned i = 0; i < count; ++i)
      entry.getArgument(i).replaceAllUsesWith(load(pair, arguments, i * kValueBytes));
    entry.eraseArguments(0, count);
    function.setType(b.getFunctionType(entry.getArgumentTypes(), {}));
    return frame;
  }

  void replace(Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      if (writes.erase(&operand))
        noteWrite(operand.get());
    Value value = lower(op);
    if (op->getNumResults()) {
      if (auto detail = details.find(op->getResult(0)); detail != details.end())
        details.try_emplace(value, int32_t{detail->second});
      details.erase(op->getResult(0));
      op->getResult(0).replaceAllUsesWith(value);
    }
    op->erase();
  }

  /// Each is made once, at the function's start.
  Value number(int64_t value) {
    Value &known = numbers[value];
    if (!known)
      known = OpBuilder::atBlockBegin(&function.front())
                  .create<LLVM::ConstantOp>(function.getLoc(), i64, value);
    return known;
  }
  Value addressOf(StringAttr symbol) {
    return b.create<LLVM::AddressOfOp>(pointer, symbol.getValue());
  }
  Value at(Value base, int64_t bytes) {
    if (bytes == 0)
      return base;
    return b.create<LLVM::GEPOp>(pointer, b.getI8Type(), base,
                                 ArrayRef<LLVM::GEPArg>(static_cast<int32_t>(bytes)));
  }
  Value load(Type type, Value base, int64_t bytes) {
    if (type == pair)
      return joined(load(i64, base, bytes), load(i64, base, bytes + kValueBytes / 2));
    return b.create<LLVM::LoadOp>(type, at(base, bytes));
  }
  void store(Value value, Value base, int64_t bytes) {
    if (value.getType() != pair) {
      b.create<LLVM::StoreOp>(value, at(base, bytes));
      return;
    }
    store(half(value, 0), base, bytes);
    store(half(value, 1), base, bytes + kValueBytes / 2);
  }
  Value joined(Value tag, Value payload) {
    Value tagged =
        b.create<LLVM::InsertValueOp>(b.create<LLVM::PoisonOp>(pair), tag, ArrayRef<int64_t>(0));
    return b.create<LLVM::InsertValueOp>(tagged, payload, ArrayRef<int64_t>(1));
  }
  Value half(Value box, int64_t which) {
    return b.createOrFold<LLVM::ExtractValueOp>(box, ArrayRef(which));
  }

  /// Lays values out in the function's scratch memory, which one call at a time uses.
  Value spill(ValueRange values, int64_t step) {
    for (auto [index, value] : llvm::enumerate(values))
      store(value, scratch, static_cast<int64_t>(index) * step);
    scratchBytes = std::max(scratchBytes, static_cast<int64_t>(values.size()) * step);
    return scratch;
  }

  Value call(const Twine &name, Type returned, ValueRange rest) {
    SmallVector<Value> arguments{instance};
    llvm::append_range(arguments, rest);
    std::string symbol = ("quench_rt_" + name).str();
    auto callee = symbols.lookup<LLVM::LLVMFuncOp>(symbol);
    if (!callee) {
      auto type = LLVM::LLVMFunctionType::get(returned ? returned : b.getType<LLVM::LLVMVoidType>(),
                                              llvm::to_vector(ValueRange(arguments).getTypes()));
      callee = OpBuilder(b.getContext()).create<LLVM::LLVMFuncOp>(b.getLoc(), symbol, type);
      callee.setVisibility_(LLVM::Visibility::Hidden);
      symbols.insert(callee);
    }
    return b.create<LLVM::CallOp>(callee, arguments).getResult();
  }

  Value service(StringRef name, ValueRange boxes) {
    call(name, nullptr, {spill(boxes, kValueBytes), number(std::ssize(boxes)), scratch});
    return load(pair, scratch, 0);
  }

  Value box(int64_t tag, Value value) {
    if (!value)
      value = number(0);
    else if (value.getType() == pointer)
      value = b.create<LLVM::PtrToIntOp>(i64, value);
    else if (value.getType().isInteger(1))
      value = b.create<LLVM::ZExtOp>(i64, value);
    else if (value.getType().isF64())
      value = b.create<LLVM::BitcastOp>(i64, value);
    return joined(number(tag), value);
  }

  Value unbox(Value box, Type type) {
    Value payload = half(box, 1);
    if (type == pointer)
      return b.create<LLVM::IntToPtrOp>(pointer, payload);
    if (type.isInteger(1))
      return b.create<LLVM::ICmpOp>(LLVM::ICmpPredicate::ne, payload, number(0));
    return type == i64 ? payload : b.create<LLVM::BitcastOp>(type, payload);
  }

  Value count(StringRef how, Value value) {
    if (value.getType() == pointer)
      return call(how, nullptr, value);
    return call(how + "_value", nullptr, {half(value, 0), half(value, 1)});
  }

  Value element(Value tensor, Value offset) {
    int64_t bytes = runtime::elementBytes(details.at(tensor) & 0xff);
    return b.create<LLVM::GEPOp>(pointer, LLVM::LLVMArrayType::get(b.getI8Type(), bytes),
                                 load(pointer, tensor, kDataOffset), offset);
  }

  Value dimension(Operation *op, uint64_t index, size_t field) {
    return load(i64, op->getOperand(0),
                runtime::Tensor::bytes(tables.cpus[0].pointerBytes()) +
                    static_cast<int64_t>(index * sizeof(Dimension) + field));
  }

  Value newTensor(Operation *op, ValueRange sizes, ValueRange strides, ValueRange more = {}) {
    SmallVector<Value> dimensions;
    for (auto [size, stride] : llvm::zip(sizes, strides))
      dimensions.append({size, stride});
    SmallVector<Value> arguments{
        b.create<LLVM::ConstantOp>(b.getI32Type(), details.at(op->getResult(0))),
        spill(dimensions, sizeof(int64_t))};
    llvm::append_range(arguments, more);
    return call(op->getName().stripDialect(), pointer, arguments);
  }

  Value kernelOf(rt::LaunchOp op) {
    Operation *kernel = symbols.lookup(op.getKernel());
    if (tables.onGpu)
      return addressOf(tables.gpuKernel(kernel));
    auto variants = kernel->getAttrOfType<ArrayAttr>(quench::kernel::kVariantsAttribute);
    if (!variants)
      return addressOf(op.getKernelAttr().getAttr());
    Value chosen = load(i64, instance, offsetof(runtime::Status, variant));
    return b.create<LLVM::LoadOp>(
        pointer,
        b.create<LLVM::GEPOp>(pointer, pointer, addressOf(tables.variants(variants)), chosen));
  }

  void launch(rt::LaunchOp op) {
    SmallVector<Value> frame;
    for (Value argument : op.getArguments())
      frame.push_back(argument.getType() == pointer && !tables.onGpu
                          ? load(pointer, argument, kDataOffset)
                          : argument);
    SmallVector<Value> arguments{kernelOf(op),
                                 spill(frame, kSlotBytes),
                                 op.getWork(),
                                 op.getAmount(),
                                 addressOf(tables.cString(traceback(op.getLoc()))),
                                 number(op.getMatmul())};
    bool isPlain = !op.getRows() && !op.getScratch();
    if (!isPlain)
      arguments.append({op.getRows() ? op.getRows() : number(INT64_MAX),
                        number(op.getStages() ? op.getStagesAttr().getInt() : 1),
                        op.getScratch() ? op.getScratch() : number(0)});
    call(tables.onGpu ? "launch_grids" : isPlain ? "launch" : "launch_stages", nullptr, arguments);
  }

  Value loadElement(Type type, Value tensor, Value offset) {
    Value place = element(tensor, offset);
    return b.create<LLVM::LoadOp>(
        type, tables.onGpu ? call("read", pointer, {tensor, place, scratch}) : place);
  }

  void storeElement(Value value, Value tensor, Value offset) {
    if (tables.onGpu)
      call("write", nullptr, {tensor, element(tensor, offset), spill(value, kValueBytes)});
    else
      b.create<LLVM::StoreOp>(value, element(tensor, offset));
  }

  /// A block that releases these values from the last to the first, and returns. The values that
  /// live longest come first, so error paths share most of their code.
  Block *cleanUp(ValueRange held) {
    Block *next = nullptr;
    for (Value value : llvm::concat<Value>(SmallVector<Value>{nullptr}, llvm::to_vector(held))) {
      Block *&block = cleanUps[{value, next}];
      if (!block) {
        block = b.createBlock(&function.getBody(), function.end());
        if (value) {
          count("release", value);
          b.create<LLVM::BrOp>(next);
        } else {
          b.create<func::ReturnOp>();
        }
      }
      next = block;
    }
    return next;
  }

  void check(rt::CheckOp op) {
    Value failed = b.create<LLVM::ICmpOp>(
        LLVM::ICmpPredicate::ne, load(i64, instance, offsetof(runtime::Status, failed)), number(0));
    Block *releases = cleanUp(op.getHeld());
    StringAttr where = tables.cString(traceback(op.getLoc()));
    Block *&failure = failures[{where, releases}];
    if (!failure) {
      failure = b.createBlock(&function.getBody(), function.end());
      b.create<LLVM::StoreOp>(addressOf(where), at(instance, offsetof(runtime::Status, where)));
      b.create<LLVM::BrOp>(releases);
    }
    branches.emplace_back(failed, failure);
  }

  void branchAfter(Value failed, Block *failure) {
    Block *before = failed.getParentBlock();
    Block *after = before->splitBlock(failed.getDefiningOp()->getNextNode());
    b.setInsertionPointToEnd(before);
    b.setLoc(failed.getLoc());
    constexpr std::pair<uint32_t, uint32_t> kSeldom{1, 1 << 20};
    b.create<LLVM::CondBrOp>(failed, failure, ValueRange(), after, ValueRange(), kSeldom);
  }

  // Operands are read by position: the generated accessors would check their former types.
  Value lower(Operation *op) {
    auto in = [&](unsigned index) { return op->getOperand(index); };
    Type type = op->getNumResults() ? op->getResult(0).getType() : Type();
    return TypeSwitch<Operation *, Value>(op)
        .Case([&](nd::ConstantOp constant) {
          return addressOf(tables.tensor(constant.getElements()));
        })
        .Case([&](nd::CastOp) { return in(0); })
        .Case([&](nd::SizeOp size) {
          return dimension(op, size.getDimension(), offsetof(Dimension, size));
        })
        .Case([&](nd::StrideOp stride) {
          return dimension(op, stride.getDimension(), offsetof(Dimension, stride));
        })
        .Case([&](rt::StringOp string) { return addressOf(tables.string(string.getText())); })
        .Case([&](rt::PlaceholderOp) {
          return type == pointer ? addressOf(tables.placeholder()) : box(QUENCH_NONE, nullptr);
        })
        .Case([&](rt::BoxOp boxed) {
          return box(tagOf(boxed.getKind(), boxed.getDetail()), boxed.getValue());
        })
        .Case([&](rt::UnboxOp) { return unbox(in(0), type); })
        .Case([&](rt::IsOp test) {
          return b.create<LLVM::ICmpOp>(LLVM::ICmpPredicate::eq, half(in(0), 0),
                                        number(tagOf(test.getKind(), test.getDetail())));
        })
        .Case([&](rt::CallOp callee) { return service(callee.getService(), op->getOperands()); })
        .Case([&](rt::RaiseOp raise) {
          Value name = addressOf(tables.string(raise.getException()));
          return service("raise", {box(QUENCH_STRING, name), box(QUENCH_STRING, in(0))});
        })
        .Case([&](rt::GetStateOp state) {
          return service("get_state", box(QUENCH_INT, number(state.getSlotAttr().getInt())));
        })
        .Case([&](rt::SetStateOp state) {
          return service("set_state",
                         {box(QUENCH_INT, number(state.getSlotAttr().getInt())), in(0)});
        })
        .Case(
            [&](rt::AllocateOp made) { return newTensor(op, made.getSizes(), made.getStrides()); })
        .Case([&](rt::AliasOp made) {
          return newTensor(op, made.getSizes(), made.getStrides(), {in(0), element(in(0), in(1))});
        })
        .Case([&](rt::LoadOp) { return loadElement(type, in(0), in(1)); })
        .Case<rt::RetainOp, rt::ReleaseOp>(
            [&](auto) { return count(op->getName().stripDialect(), in(0)); })
        .Default([&](Operation *) {
          if (isa<rt::StoreOp>(op)) {
            storeElement(in(2), in(0), in(1));
          } else if (auto launched = dyn_cast<rt::LaunchOp>(op)) {
            launch(launched);
          } else if (auto checked = dyn_cast<rt::CheckOp>(op)) {
            check(checked);
          } else {
            b.create<LLVM::StoreOp>(cast<func::ReturnOp>(op).getOperand(0), result);
            b.create<func::ReturnOp>();
          }
          return Value();
        });
  }

  func::FuncOp function;
  Tables &tables;
  SymbolTable &symbols;
  ImplicitLocOpBuilder b;
  Type i64, pointer, pair;
  Value instance, result, scratch;
  int64_t scratchBytes = kValueBytes;
  std::map<int64_t, Value> numbers;
  DenseMap<Value, int32_t> details; ///< Of the values that were tensors.
  DenseSet<OpOperand *> writes;     ///< The targets that may be the caller's memory.
  DenseMap<std::pair<Value, Block *>, Block *> cleanUps;
  DenseMap<std::pair<StringAttr, Block *>, Block *> failures;
  std::vector<std::pair<Value, Block *>> branches; ///< Each check's condition and failure.
};

} // namespace

void lowerHostFunction(func::FuncOp function, Tables &tables, SymbolTable &symbols) {
  HostFunction(function, tables, symbols).run();
}

} // namespace quench::host
