#include "conversions/NdToLinalg/Kernels.h"

#include "conversions/KernelCode/Roles.h"
#include "conversions/NdToLinalg/Elements.h"
#include "dialects/nd/Analysis/Costs.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Support/DType.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

#include <map>

using namespace mlir;

namespace quench::lowering {

using utils::IteratorType;

nd::Function functionOf(nd::Reduction reduction) {
  constexpr nd::Function functions[] = {nd::Function::Add, nd::Function::Mul, nd::Function::Max,
                                        nd::Function::Min};
  return functions[static_cast<int>(reduction)];
}

SmallVector<Linear *> Kernel::functions() {
  SmallVector<Linear *> all{&place};
  for (Term &term : terms)
    if (term.kind == Term::Load || term.kind == Term::Index)
      all.push_back(&term.place);
  for (auto &[term, other] : otherResults)
    all.push_back(&other);
  return all;
}

std::vector<Polynomials> Kernel::walks() const {
  std::vector<Polynomials> all;
  for (const Term &term : terms) {
    bool isPlaced = term.kind == Term::Load || term.kind == Term::Index;
    Polynomials walk = isPlaced ? term.place.steps : Polynomials(sizes.size());
    for (auto [number, operand] : llvm::enumerate(term.operands))
      for (auto [step, moves] : llvm::zip(walk, all[operand]))
        if (Polynomial rise = terms[operand].kind == Term::Index ? moves : 1; moves != 0)
          step = term.kind == Term::Gather ? step + term.strides[number] * rise : 1;
    all.push_back(walk);
  }
  return all;
}

/// Roughly the additions that take as long as one point of the kernel.
static int64_t costOf(const Kernel &kernel) {
  int64_t cost = 2;
  for (const Term &term : kernel.terms)
    cost += term.kind == Term::Map && nd::isCostly(term.function) ? 12 : 2;
  return cost;
}

/// What the kernel reads and writes, with each element of a broadcast counted once.
static Polynomial bytesOf(const Kernel &kernel) {
  auto bytes = [&](const Linear &place, Type element) {
    Polynomial count = runtime::elementBytes(dtypeOf(element));
    for (auto [size, step] : llvm::zip(kernel.sizes, place.steps))
      count = step == 0 ? count : count * size;
    return count;
  };
  Polynomial all =
      bytes(kernel.place, kernel.terms.back().element) * (std::ssize(kernel.otherResults) + 1);
  for (const Term &term : kernel.terms)
    if (term.kind == Term::Load)
      all = all + bytes(term.place, term.element);
    else if (term.kind == Term::Gather || term.kind == Term::Scatter)
      all = all + product(kernel.sizes) * runtime::elementBytes(dtypeOf(term.element));
  return all;
}

/// Builds one kernel's function, whose parameters are added as the body asks for them.
class Kernels::Builder {
public:
  explicit Builder(Kernels &kernels)
      : b(kernels.host.getLoc(), kernels.host.getContext()),
        elements(b, kernels.module->hasAttr(rt::kOnGpuAttribute) ? Elements::PackedOnGpu
                                                                 : Elements::Packed),
        kernels(kernels), function(b.create<func::FuncOp>("kernel", b.getFunctionType({}, {}))) {
    b.setInsertionPointToEnd(function->addEntryBlock());
  }

  Value parameter(Value host) {
    if (Attribute constant; matchPattern(host, m_Constant(&constant)))
      return b.create<arith::ConstantOp>(cast<TypedAttr>(constant));
    Type type = host.getType();
    if (auto tensor = dyn_cast<nd::TensorType>(type))
      type = MemRefType::get({}, elements.storedType(tensor.getElementType()));
    if (auto *known = llvm::find(arguments, host); known != arguments.end())
      return function->getArgument(known - arguments.begin());
    arguments.push_back(host);
    return function->front().addArgument(type, b.getLoc());
  }

  Value number(const Polynomial &polynomial) {
    if (std::optional<int64_t> constant = polynomial.constant())
      return b.create<arith::ConstantIntOp>(*constant, 64);
    // Addresses that differ by a constant then share a register.
    if (int64_t constant = polynomial.constantTerm())
      return b.create<arith::AddIOp>(number(polynomial - constant), number(constant));
    Value &known = numbers[polynomial];
    return known = known ? known : parameter(kernels.symbols.emit(kernels.host, polynomial));
  }

  OpFoldResult index(const Polynomial &polynomial) {
    if (std::optional<int64_t> constant = polynomial.constant())
      return b.getIndexAttr(*constant);
    return b.create<arith::IndexCastOp>(b.getIndexType(), number(polynomial)).getResult();
  }

  SmallVector<OpFoldResult> indices(ArrayRef<Polynomial> polynomials) {
    return llvm::map_to_vector(polynomials, [&](const Polynomial &p) { return index(p); });
  }

  Value memref(Value handle, const Linear &place, ArrayRef<Polynomial> sizes) {
    Value base = parameter(handle);
    OpFoldResult offset = index(place.offset);
    SmallVector<OpFoldResult> extents = indices(sizes), strides = indices(place.steps);
    return b.create<memref::ReinterpretCastOp>(base, offset, extents, strides);
  }

  /// A linalg.generic whose operands all have the shape of the loop nest, but for a reduction's.
  Operation *generic(const Kernel &kernel, Value output, Value product = nullptr,
                     std::optional<nd::Reduction> reduction = std::nullopt) {
    SmallVector<Value> inputs, sources;
    if (product)
      inputs.push_back(product);
    for (const Term &term : kernel.terms) {
      if (term.kind == Term::Load)
        inputs.push_back(memref(term.value, term.place, kernel.sizes));
      if (term.kind == Term::Gather || term.kind == Term::Scatter)
        sources.push_back(memref(term.value, {term.place.offset, {1}}, {runtime::kMaxSize}));
    }
    size_t loops = kernel.sizes.size();
    size_t kept = output ? cast<MemRefType>(output.getType()).getRank() : 0;
    if (kept < loops && inputs.empty()) // Only an operand can give the other loops their sizes.
      inputs.push_back(memref(kernel.target, {0, Polynomials(loops)}, kernel.sizes));

    SmallVector<Value> outputs(output ? 1 : 0, output);
    for (auto &[term, place] : kernel.otherResults)
      outputs.push_back(memref(kernel.target, place, kernel.sizes));

    SmallVector<AffineMap> maps(inputs.size(), b.getMultiDimIdentityMap(loops));
    maps.append(outputs.size(), b.getMultiDimIdentityMap(loops).getMajorSubMap(kept));
    SmallVector<IteratorType> iterators(kept, IteratorType::parallel);
    iterators.resize(loops, IteratorType::reduction);
    return b.create<linalg::GenericOp>(
        inputs, outputs, maps, iterators, [&](OpBuilder &inside, Location, ValueRange loaded) {
          OpBuilder::InsertionGuard guard(b);
          b.setInsertionPointToEnd(inside.getBlock());
          Type element = kernel.terms.back().element;
          SmallVector<Value> values =
              compute(kernel, loaded.front(), loaded.drop_front(product ? 1 : 0), sources);
          SmallVector<Value> results;
          if (output)
            results.push_back(elements.encode(values.back(), element));
          for (auto &[term, place] : kernel.otherResults)
            results.push_back(elements.encode(values[term], element));
          if (reduction)
            results[0] = elements.combine(*reduction, loaded.back(), results[0], element);
          b.create<linalg::YieldOp>(results);
        });
  }

  void elementwise(Stage stage);
  void reduction(Stage stage);
  void contraction(Stage stage);

  void launch() {
    b.create<func::ReturnOp>();
    function->setType(b.getFunctionType(function->front().getArgumentTypes(), {}));
    function->setPrivate();
    function.get()->setAttr(rt::kKernelAttribute, b.getUnitAttr());
    std::string text;
    llvm::raw_string_ostream stream(text);
    function->print(stream, OpPrintingFlags().assumeVerified());
    FlatSymbolRefAttr &name = kernels.byText[text];
    if (!name) {
      function->setName("kernel" + std::to_string(kernels.byText.size() - 1));
      name = FlatSymbolRefAttr::get(function->getSymNameAttr());
      kernels.module.push_back(function.release());
    }
    kernels.host.create<rt::LaunchOp>(
        name.getValue(), kernels.symbols.emit(kernels.host, work),
        kernels.symbols.emit(kernels.host, isProduct ? operations : bytes), isProduct, arguments);
  }

  ImplicitLocOpBuilder b;
  Elements elements;
  Polynomial work, bytes, operations;
  bool isProduct = false;

private:
  void count(const Kernel &kernel) {
    work = work + product(kernel.sizes) * costOf(kernel);
    bytes = bytes + bytesOf(kernel);
  }

  Value addScaled(Value sum, Value value, const Polynomial &factor) {
    return b.createOrFold<arith::AddIOp>(b.createOrFold<arith::MulIOp>(value, number(factor)), sum);
  }

  void update(const Term &term, Value target, Value place, Value value) {
    if (term.function == nd::Function::Cast) {
      b.create<memref::StoreOp>(elements.encode(value, term.element), target, place);
      return;
    }
    auto atomic = b.create<memref::GenericAtomicRMWOp>(target, place);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(&atomic.getAtomicBody().front());
    Value old = elements.decode(atomic.getCurrentValue(), term.element);
    b.create<memref::AtomicYieldOp>(elements.encode(
        elements.apply(term.function, {old, value}, term.element, term.element), term.element));
  }

  SmallVector<Value> compute(const Kernel &kernel, Value product, ValueRange loaded,
                             ArrayRef<Value> sources) {
    SmallVector<Value> values;
    for (const Term &term : kernel.terms) {
      auto operands = llvm::map_to_vector(term.operands, [&](size_t i) { return values[i]; });
      Value value;
      if (term.kind == Term::Product) {
        value = product;
      } else if (term.kind == Term::Load) {
        value = elements.decode(loaded.front(), term.element);
        loaded = loaded.drop_front();
      } else if (term.kind == Term::Gather || term.kind == Term::Scatter) {
        value = number(0);
        for (auto [position, stride] : llvm::zip(operands, term.strides))
          value = addScaled(value, position, stride);
        value = b.create<arith::IndexCastOp>(b.getIndexType(), value);
        Value source = sources.consume_front();
        if (term.kind == Term::Scatter)
          update(term, source, value, operands.back());
        else
          value = elements.decode(b.create<memref::LoadOp>(source, value), term.element);
      } else if (term.kind == Term::Index) {
        value = number(term.place.offset);
        for (auto [loop, step] : llvm::enumerate(term.place.steps))
          value = addScaled(
              value, b.create<arith::IndexCastOp>(b.getI64Type(), b.create<linalg::IndexOp>(loop)),
              step);
      } else if (term.kind == Term::Number) {
        value = elements.convert(parameter(term.value), term.value.getType(), term.element);
      } else {
        value = elements.apply(term.function, operands, kernel.terms[term.operands.back()].element,
                               term.element);
      }
      values.push_back(value);
    }
    return values;
  }

  Kernels &kernels;
  OwningOpRef<func::FuncOp> function;
  SmallVector<Value> arguments;
  std::map<Polynomial, Value> numbers;
};

void Kernels::add(Stage stage) {
  if (stage.kind == Stage::Elementwise && llvm::is_contained(stage.kernel.sizes, 0))
    return;
  if (!putsOff)
    return launch(stage);
  stage.anchor = host.create<rt::LaunchOp>("", symbols.emit(host, 0), symbols.emit(host, 0), false,
                                           ValueRange());
  stage.whole = whole;
  pending.push_back(std::move(stage));
}

void Kernels::launch(ArrayRef<Stage> stages) {
  Builder builder(*this);
  for (const Stage &stage : stages)
    if (stage.kind == Stage::Elementwise)
      builder.elementwise(stage);
    else if (stage.kind == Stage::Reduction)
      builder.reduction(stage);
    else
      builder.contraction(stage);
  builder.launch();
}

void Kernels::Builder::elementwise(Stage stage) {
  Kernel &kernel = stage.kernel;
  SmallVector<Order> groups{stage.order};
  if (stage.rows) {
    llvm::erase_if(groups[0], [&](unsigned loop) { return llvm::is_contained(*stage.rows, loop); });
    groups.insert(groups.begin(), *stage.rows);
  }
  int64_t rowLoops = regroup(kernel.sizes, kernel.functions(), groups)[0];
  Operation *op = generic(kernel, memref(kernel.target, kernel.place, kernel.sizes));
  if (stage.rows)
    op->setAttr(rt::kSharedLoopsAttribute, b.getI64IntegerAttr(rowLoops));
  count(kernel);
}

void Kernels::Builder::reduction(Stage stage) {
  Kernel &kernel = stage.kernel;
  int64_t rank = regroup(kernel.sizes, kernel.functions(),
                         {stage.rows.value_or(stage.order), stage.reduced})[0];
  kernel.place.steps.truncate(rank);
  Value output = memref(kernel.target, kernel.place, ArrayRef(kernel.sizes).take_front(rank));
  b.create<linalg::FillOp>(elements.neutral(stage.reduction, kernel.terms.back().element), output);
  Operation *op = generic(kernel, output, nullptr, stage.reduction);
  if (stage.keepsInnermost || kernel.sizes.back() == 1)
    op->setAttr(rt::kKeepsInnermostAttribute, b.getUnitAttr());
  if (stage.rows)
    op->setAttr(rt::kSharedLoopsAttribute, b.getI64IntegerAttr(rank));
  count(kernel);
}

void Kernels::scatter(Kernel kernel, size_t rowLoops) {
  if (llvm::is_contained(kernel.sizes, 0))
    return;
  size_t loops = kernel.sizes.size();
  SmallVector<Order> groups{ascending(0, loops - rowLoops)};
  if (rowLoops)
    groups.push_back(ascending(loops - rowLoops, loops));
  int64_t inRow = regroup(kernel.sizes, kernel.functions(), groups).back();
  Builder builder(*this);
  Operation *op = builder.generic(kernel, nullptr);
  builder.bytes = bytesOf(kernel);
  if (!rowLoops)
    return builder.launch(); // With no work, one thread keeps the order.
  op->setAttr(quench::kernel::kRowLoopsAttribute, builder.b.getI64IntegerAttr(inRow));
  // Each part takes some columns of all rows, so the pool must not cut its shares into slices.
  constexpr int64_t kMaxUnslicedWork = 1 << 20;
  Value work = symbols.emit(host, product(kernel.sizes) * costOf(kernel));
  builder.work =
      symbols.of(host.createOrFold<arith::MinSIOp>(work, symbols.emit(host, kMaxUnslicedWork)));
  builder.launch();
}

void Kernels::Builder::contraction(Stage stage) {
  Kernel &kernel = stage.kernel;
  const Contraction &operands = stage.operands;
  // For a while, the kernel's loops are followed by those of the depth.
  unsigned batch = operands.batch, column = batch + operands.rows;
  Linear left = operands.left.address();
  left.steps.insert(left.steps.begin() + column, 0);
  const Strided &panels = operands.panels;
  Polynomial panelCount = panels.sizes[batch], panelStep = panels.strides[batch];
  int64_t width = panels.sizes.back().constantTerm();
  Linear right = panels.address();
  right.steps.pop_back();
  right.steps.insert(right.steps.begin() + batch, operands.rows, 0);
  llvm::append_range(kernel.sizes, ArrayRef(operands.left.sizes).drop_front(column));
  SmallVector<Linear *> functions = kernel.functions();
  for (Linear *function : functions)
    function->steps.resize(kernel.sizes.size());
  SmallVector<int64_t> counts = regroup(
      kernel.sizes, llvm::to_vector(llvm::concat<Linear *>(functions, SmallVector{&left, &right})),
      {ascending(0, batch), ascending(batch, column), Order{column},
       ascending(column + 1, kernel.sizes.size())});
  batch = counts[0];
  column = batch + counts[1];
  Polynomials all = kernel.sizes, leftSizes = all;
  kernel.sizes.truncate(column + 1);
  for (Linear *function : functions)
    function->steps.truncate(column + 1);
  leftSizes.erase(leftSizes.begin() + column);
  left.steps.erase(left.steps.begin() + column);

  Type factor = nd::typeOf(panels.handle).getElementType();
  bool isOfBytes = factor.isInteger(); // Those of one step are a last loop.
  AffineMap loops = b.getMultiDimIdentityMap(all.size() + isOfBytes);
  SmallVector<AffineExpr> inPanels(loops.getResults());
  inPanels.insert(inPanels.end() - isOfBytes, inPanels[column] % width);
  inPanels[column] = inPanels[column].floorDiv(width);
  inPanels.erase(inPanels.begin() + batch, inPanels.begin() + column);
  Polynomials panelSizes = all;
  panelSizes.push_back(width);
  panelSizes[column] = panelCount;
  panelSizes.erase(panelSizes.begin() + batch, panelSizes.begin() + column);
  right.steps.push_back(panels.strides.back());
  right.steps[column] = panelStep;
  right.steps.erase(right.steps.begin() + batch, right.steps.begin() + column);
  if (panels.strides == denseStrides(panels.sizes)) // Loops of size 1 have lost their steps.
    right.steps = denseStrides(panelSizes);

  // Reading the weights takes as long as multiplying them with a few more rows.
  constexpr int64_t kRowsPerRead = 3;
  Polynomial cost =
      product(all) + product(panelSizes) * kRowsPerRead + product(kernel.sizes) * costOf(kernel);
  Type element = factor.getIntOrFloatBitWidth() < 32 ? b.getF32Type() : factor;
  if (isOfBytes) {
    element = b.getI32Type();
    for (Polynomials *sizes : {&all, &leftSizes, &panelSizes})
      sizes->push_back(kBytesPerStep);
    left.steps.push_back(1);
    right.steps = denseStrides(panelSizes);
  }
  Value inputs[] = {memref(operands.left.handle, left, leftSizes),
                    memref(panels.handle, right, panelSizes)};
  Value sums = b.create<memref::AllocOp>(indices(kernel.sizes), element);
  b.create<linalg::FillOp>(elements.neutral(nd::Reduction::Sum, element), sums);
  SmallVector<IteratorType> iterators(column + 1, IteratorType::parallel);
  iterators.resize(all.size(), IteratorType::reduction);
  AffineMap maps[] = {loops.dropResult(column),
                      AffineMap::get(all.size(), 0, inPanels, b.getContext()),
                      loops.getMajorSubMap(column + 1)};
  Operation *multiplication = b.create<linalg::GenericOp>(
      inputs, sums, maps, iterators, [&](OpBuilder &inside, Location, ValueRange x) {
        OpBuilder::InsertionGuard guard(b);
        b.setInsertionPointToEnd(inside.getBlock());
        if (isOfBytes) {
          Value term = b.create<arith::MulIOp>(b.create<arith::ExtUIOp>(element, x[0]),
                                               b.create<arith::ExtSIOp>(element, x[1]));
          b.create<linalg::YieldOp>(b.create<arith::AddIOp>(term, x[2]).getResult());
          return;
        }
        Value first = elements.decode(x[0], factor);
        Value second = elements.decode(x[1], factor);
        b.create<linalg::YieldOp>(b.create<math::FmaOp>(first, second, x[2]).getResult());
      });
  if (factor != element && !isOfBytes)
    multiplication->setAttr(rt::kFactorsAttribute, TypeAttr::get(factor));
  generic(kernel, memref(kernel.target, kernel.place, kernel.sizes), sums);
  b.create<memref::DeallocOp>(sums);

  if (stage.sharedColumns)
    multiplication->setAttr(rt::kSharedColumnsAttribute, b.getI64IntegerAttr(stage.sharedColumns));
  work = work + cost;
  operations = product(all) * 2;
  isProduct = true;
}

} // namespace quench::lowering
