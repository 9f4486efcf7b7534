// Moves each kernel into a function, and leaves an rt.launch. Equal kernels share one function.
//
// The host works out every size, stride and offset that it can, and passes it as one argument. A
// tensor is passed as a memref of its first element, which the views become casts of.
#include "dialects/kernel/Analysis/Costs.h"
#include "dialects/kernel/Transforms/Passes.h"
#include "dialects/rt/IR/Rt.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>

using namespace mlir;

namespace quench::kernel {

#define GEN_PASS_DEF_OUTLINE
#include "dialects/kernel/Transforms/Passes.h.inc"

namespace {

/// Replaces the stage's views of kernel.iota by arithmetic on linalg.index.
void expandIotas(StageOp op, Symbols &symbols) {
  if (llvm::none_of(op.getLast().getInputs(), [](Value input) {
        auto view = input.getDefiningOp<ViewOp>();
        return view && view.getSource().getDefiningOp<IotaOp>();
      }))
    return;
  Stage stage = Stage::read(op, symbols);
  Block &body = stage.body->front();
  ImplicitLocOpBuilder outside(op.getLoc(), op);
  auto b = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), &body);
  for (size_t number = stage.inputs.size(); number-- > 0;) {
    const Operand &input = stage.inputs[number];
    if (!input.isIota())
      continue;
    BlockArgument argument = body.getArgument(number + (stage.kind == StageKind::Matmul));
    Value value = symbols.emit(outside, input.address.offset);
    for (auto [loop, step] : llvm::enumerate(input.address.steps)) {
      if (step == 0)
        continue;
      Value index = b.create<arith::IndexCastOp>(b.getI64Type(), b.create<linalg::IndexOp>(loop));
      value = b.createOrFold<arith::AddIOp>(
          b.createOrFold<arith::MulIOp>(index, symbols.emit(outside, step)), value);
    }
    argument.replaceAllUsesWith(value);
    body.eraseArgument(argument.getArgNumber());
    stage.inputs.erase(stage.inputs.begin() + number);
  }
  if (stage.inputs.empty() && stage.kind != StageKind::Elementwise &&
      stage.kind != StageKind::Matmul) { // Only an operand can give the loops their sizes.
    Value any = stage.outputs.empty() ? nullptr : stage.outputs[0].tensor;
    forIndexedViews(*stage.body, [&](ViewOp view, bool) {
      if (!any && !view.getSource().getDefiningOp<ScratchOp>())
        any = view.getSource();
    });
    if (!any) { // Nothing could see its effect.
      Block *block = op->getBlock();
      op.erase();
      return eraseUnused(*block);
    }
    stage.inputs.push_back({any, {0, Polynomials(stage.sizes.size())}});
    body.insertArgument(0U, storedType(getElementTypeOrSelf(any)), b.getLoc());
  }
  stage.replace(op, symbols);
}

/// Builds one kernel's function, whose parameters are added as the body asks for them.
class Outliner {
public:
  Outliner(LaunchOp launch, Symbols &symbols)
      : launch(launch), symbols(symbols), host(launch.getLoc(), launch),
        b(launch.getLoc(), launch.getContext()),
        function(b.create<func::FuncOp>("kernel", b.getFunctionType({}, {}))) {
    function->addEntryBlock();
  }

  OwningOpRef<func::FuncOp> run() {
    placeScratch();
    SmallVector<Operation *> ops;
    launch.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
    for (Operation *op : ops)
      if (!isArithmetic(op) && !isa<ScratchOp>(op))
        isolate(op);
    for (StageOp stage : launch.getStages()) {
      stage.removePartOfAttr();
      eraseUnused(*stage->getBlock());
    }
    eraseUnused(*launch.getBody());

    Block &entry = function->front();
    entry.getOperations().splice(entry.end(), launch.getBody()->getOperations());
    b.setInsertionPointToEnd(&entry);
    b.create<func::ReturnOp>();
    function->setType(b.getFunctionType(entry.getArgumentTypes(), {}));
    function->setPrivate();
    function.get()->setAttr(rt::kKernelAttribute, b.getUnitAttr());
    function.get()->setAttr(kWrittenAttribute, b.getDenseI32ArrayAttr(written.getArrayRef()));
    return std::move(function);
  }

  SetVector<Value> arguments;
  Polynomial scratchBytes;

private:
  bool isInside(Value value) { return launch.getBodyRegion().isAncestor(value.getParentRegion()); }

  /// Whether it is a part of a polynomial, which `number` builds anew.
  static bool isArithmetic(Operation *op) {
    return isa_and_present<arith::AddIOp, arith::MulIOp>(op) &&
           isa<LaunchOp, scf::ForallOp>(op->getParentOp()) &&
           op->getResult(0).getType().isInteger(64);
  }

  /// Each buffer starts a cache line. The first line holds the number of the band.
  void placeScratch() {
    constexpr int64_t kLine = 64;
    for (ScratchOp op : launch.getBody()->getOps<ScratchOp>()) {
      int64_t perLine =
          kLine * 8 / storedType(op.getType().getElementType()).getIntOrFloatBitWidth();
      scratchLines = scratchLines == 0 ? 1 : scratchLines;
      scratchOffsets[op] = scratchLines * perLine;
      Polynomial count = symbols.within(launch.getBodyRegion(), op.getCount());
      scratchLines =
          scratchLines +
          symbols.of(host.createOrFold<arith::DivUIOp>(symbols.emit(host, count + perLine - 1),
                                                       symbols.emit(host, perLine)),
                     0);
    }
    scratchBytes = scratchLines * kLine;
  }

  Value parameter(Value value) {
    if (TypedAttr constant; matchPattern(value, m_Constant(&constant)))
      return b.create<arith::ConstantOp>(constant);
    Type type = value.getType();
    if (nd::isTensor(value))
      type = MemRefType::get({}, storedType(getElementTypeOrSelf(type)));
    if (arguments.insert(value))
      parameters[value] = function->front().addArgument(type, b.getLoc());
    return parameters.at(value);
  }

  Value number(const Polynomial &polynomial) {
    if (std::optional<int64_t> constant = polynomial.constant())
      return b.create<arith::ConstantIntOp>(*constant, 64);
    // Addresses that differ by a constant then share a register.
    if (int64_t constant = polynomial.constantTerm()) {
      Value rest = number(polynomial - constant);
      return b.create<arith::AddIOp>(rest, number(constant));
    }
    // What depends on the band is worked out by the kernel.
    for (const Polynomial::Term &term : polynomial.terms())
      for (Polynomial::Symbol symbol : term.factors)
        if (Value inner = symbols.valueOf(symbol); isInside(inner)) {
          auto [factor, rest] = polynomial.split(symbol);
          Value multiple = b.createOrFold<arith::MulIOp>(inner, number(factor));
          return b.createOrFold<arith::AddIOp>(multiple, number(rest));
        }
    Value &known = numbers[polynomial];
    return known = known ? known : parameter(symbols.emit(host, polynomial));
  }

  OpFoldResult index(const Polynomial &polynomial, int64_t declared) {
    if (!ShapedType::isDynamic(declared))
      return b.getIndexAttr(declared);
    return b.create<arith::IndexCastOp>(b.getIndexType(), number(polynomial)).getResult();
  }

  void replaceView(ViewOp op) {
    Strided view = readView(op, symbols);
    auto [strides, offset] = op.getType().getStridesAndOffset();
    Value base;
    if (view.handle.getDefiningOp<ScratchOp>()) {
      base = b.create<ScratchBaseOp>(MemRefType::get({}, op.getType().getElementType()));
      view.offset = view.offset + scratchOffsets.at(view.handle);
      offset = view.offset.constant().value_or(ShapedType::kDynamic);
    } else {
      base = parameter(view.handle);
      if (llvm::any_of(op->getUses(), isWrite))
        written.insert(static_cast<int32_t>(cast<BlockArgument>(base).getArgNumber()));
    }
    auto indices = [&](ArrayRef<Polynomial> all, ArrayRef<int64_t> declared) {
      SmallVector<OpFoldResult> results;
      for (auto [each, type] : llvm::zip_equal(all, declared))
        results.push_back(index(each, type));
      return results;
    };
    OpFoldResult first = index(view.offset, offset);
    SmallVector<OpFoldResult> sizes = indices(view.sizes, op.getType().getShape());
    auto type = MemRefType::get(op.getType().getShape(), op.getType().getElementType(),
                                b.getAttr<StridedLayoutAttr>(offset, strides));
    op->replaceAllUsesWith(b.create<memref::ReinterpretCastOp>(type, base, first, sizes,
                                                               indices(view.strides, strides)));
  }

  static bool isWrite(OpOperand &use) {
    auto structured = dyn_cast<DestinationStyleOpInterface>(use.getOwner());
    return structured ? structured.isDpsInit(&use) : !isa<memref::LoadOp>(use.getOwner());
  }

  /// Has the operation use nothing of the host's.
  void isolate(Operation *op) {
    auto stage = op->getParentOfType<StageOp>();
    b.setInsertionPoint(stage ? stage : op);
    if (auto view = dyn_cast<ViewOp>(op))
      return replaceView(view);
    for (OpOperand &use : op->getOpOperands()) {
      Value value = use.get();
      if (isArithmetic(value.getDefiningOp()) ||
          (!isInside(value) && value.getType().isInteger(64)))
        use.set(number(symbols.within(launch.getBodyRegion(), value)));
      else if (!isInside(value))
        use.set(parameter(value));
    }
  }

  LaunchOp launch;
  Symbols &symbols;
  ImplicitLocOpBuilder host, b;
  OwningOpRef<func::FuncOp> function;
  DenseMap<Value, Value> parameters;
  std::map<Polynomial, Value> numbers;
  SetVector<int32_t> written;
  Polynomial scratchLines;
  DenseMap<Value, Polynomial> scratchOffsets;
};

struct Outline : impl::OutlineBase<Outline> {
  FlatSymbolRefAttr share(OwningOpRef<func::FuncOp> function) {
    std::string text;
    llvm::raw_string_ostream stream(text);
    function->print(stream, OpPrintingFlags().assumeVerified());
    FlatSymbolRefAttr &name = byText[text];
    if (!name) {
      function->setName("kernel" + std::to_string(byText.size() - 1));
      name = FlatSymbolRefAttr::get(function->getSymNameAttr());
      getOperation().push_back(function.release());
    }
    return name;
  }

  void outline(LaunchOp launch) {
    Symbols symbols;
    ImplicitLocOpBuilder host(launch.getLoc(), launch);
    Costs costs = costsOf(launch, host, symbols);
    for (StageOp stage : launch.getStages())
      expandIotas(stage, symbols);
    Outliner outliner(launch, symbols);
    OwningOpRef<func::FuncOp> function = outliner.run();
    if (costs.separableStages)
      function.get()->setAttr(kSeparableAttribute, host.getUnitAttr());
    auto unlessZero = [&](const Polynomial &number) {
      return number == 0 ? nullptr : symbols.emit(host, number);
    };
    Value work = symbols.emit(host, costs.work), amount = symbols.emit(host, costs.amount);
    Value rows = costs.rows ? symbols.emit(host, *costs.rows) : nullptr;
    host.create<rt::LaunchOp>(
        share(std::move(function)), work, amount, costs.isMatmul ? host.getUnitAttr() : nullptr,
        rows, costs.separableStages ? host.getI64IntegerAttr(costs.separableStages) : nullptr,
        unlessZero(outliner.scratchBytes), outliner.arguments.getArrayRef());
    launch.erase();
  }

  void runOnOperation() override {
    SmallVector<LaunchOp> all;
    getOperation().walk<WalkOrder::PreOrder>([&](LaunchOp launch) {
      all.push_back(launch);
      return WalkResult::skip();
    });
    for (LaunchOp launch : all)
      outline(launch);
    byText.clear();
  }

  llvm::StringMap<FlatSymbolRefAttr> byText;
};

} // namespace
} // namespace quench::kernel
