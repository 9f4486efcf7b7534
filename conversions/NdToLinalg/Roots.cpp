// Gathers what is fused into each kernel's root, and launches it.
#include "conversions/NdToLinalg/Lowering.h"
#include "dialects/nd/IR/Reuse.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Support/DType.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace quench::lowering {

size_t Lowering::express(Value tensor, const Access &access, Expression &expression) {
  Operation *op = tensor.getDefiningOp();
  if (!kernel::isComputedAtUse(nd::rootOf(tensor).getDefiningOp())) {
    const Strided &source = memory.at(tensor);
    Term load{Term::Load, nd::typeOf(tensor).getElementType(), source.handle,
              source.address(access)};
    for (auto [index, term] : llvm::enumerate(expression.nest.terms))
      if (term.kind == Term::Load && term.value == load.value && term.address == load.address)
        return index;
    return expression.nest.add(load);
  }
  if (auto view = dyn_cast<nd::ViewOp>(op))
    return express(view.getSource(), access.through(view.getMap(), polynomials(view.getSymbols())),
                   expression);
  if (auto same = dyn_cast<nd::CastOp>(op))
    return express(same.getSource(), access, expression);

  for (auto &[earlier, index] : expression.computed[op])
    if (earlier.indices == access.indices)
      return index;
  size_t index = expressComputed(op, access, expression);
  expression.computed[op].emplace_back(access, index);
  return index;
}

size_t Lowering::expressTaps(nd::ReduceOp op, const Access &access, Expression &expression) {
  ArrayRef<int64_t> window = op.getInput().getType().getShape().drop_front(access.indices.size());
  Type element = op.getType().getElementType();
  // A sum starts at 0, and so is never -0.
  bool isSum = op.getReduction() == nd::Reduction::Sum;
  size_t result = isSum ? expression.nest.add({Term::Number, element, symbols.emit(b, 0)}) : 0;
  for (int64_t tap = 0; tap < ShapedType::getNumElements(window); ++tap) {
    Access inside = access;
    for (int64_t index : delinearize(tap, computeStrides(window)))
      inside.indices.push_back({index, Polynomials(access.loops)});
    size_t next = express(op.getInput(), inside, expression);
    Term step{Term::Map, element, nullptr, {}, functionOf(op.getReduction()), {result, next}};
    if (const Term &last = expression.nest.terms[next]; last.function == nd::Function::Mul &&
                                                        step.function == nd::Function::Add &&
                                                        element.isFloat()) {
      step.function = nd::Function::Fma;
      step.operands = {last.operands[0], last.operands[1], result};
    }
    if (tap == 0 && !isSum)
      step = {Term::Map, element, nullptr, {}, nd::Function::Cast, {next}};
    result = expression.nest.add(step);
  }
  return result;
}

size_t Lowering::expressComputed(Operation *op, const Access &access, Expression &expression) {
  if (auto windows = dyn_cast<nd::ReduceOp>(op))
    return expressTaps(windows, access, expression);
  Term term{Term::Map, nd::typeOf(op->getResult(0)).getElementType()};
  auto addOperands = [&](ValueRange inputs) {
    for (Value input : inputs)
      term.operands.push_back(express(input, access, expression));
  };
  TypeSwitch<Operation *>(op)
      .Case([&](nd::FillOp fill) { term = {Term::Number, term.element, fill.getValue()}; })
      .Case([&](nd::IotaOp) { term = {Term::Index, term.element, nullptr, access.indices[0]}; })
      .Case([&](nd::MapOp map) {
        term.function = map.getFunction();
        addOperands(map.getInputs().drop_front(map.countModels()));
      })
      .Case([&](nd::GatherOp gather) {
        term = expressIndexed(gather.getSource(), gather.getIndices(), access, expression);
      })
      .Case([&](nd::ContractOp matmul) {
        term.kind = Term::Matmul;
        expression.matmul = matmul;
        expression.inMatmul = access;
      });
  return expression.nest.add(std::move(term));
}

Lowering::Expression Lowering::expressionOf(Value tensor) {
  Expression expression{{sizesOf(tensor)}};
  express(tensor, Access::identity(expression.nest.sizes.size()), expression);
  return expression;
}

Lowering::Expression Lowering::loadOf(const Strided &source, const Access &access,
                                      Polynomials sizes) {
  Type element = nd::typeOf(source.handle).getElementType();
  return {{std::move(sizes), {{Term::Load, element, source.handle, source.address(access)}}}};
}

void Lowering::addStage(LoopNest &nest, kernel::StageKind kind,
                        function_ref<void(kernel::Stage &)> arrange) {
  storePaddings(nest);
  OpBuilder::InsertionGuard guard(b);
  if (!bandBlock)
    b.setInsertionPointToEnd(kernel::createLaunch(b).getBody());
  Region body;
  kernel::Stage stage = nest.toStage(kind, body, b, symbols, storage);
  stage.partOf = partOf;
  arrange(stage);
  stage.write(b, symbols);
}

void Lowering::write(Expression expression, Value target, const Linear &address) {
  LoopNest &nest = expression.nest;
  nest.target = target;
  nest.address = address;
  if (expression.matmul)
    return writeMatmul(std::move(expression));
  if (llvm::is_contained(nest.sizes, 0))
    return;
  Order order = kernel::orderOf(address.steps, symbols);
  // Three channels that are padded to four bytes would leave a vector nearly empty.
  if (order.size() > 1 && nd::typeOf(target).getElementType().isUnsignedInteger(8) &&
      address.steps[order.end()[-2]] == kernel::kBytesPerStep &&
      nest.sizes[order.back()] != kernel::kBytesPerStep)
    std::swap(order.back(), order.end()[-2]);
  inBands(nest, nullptr, order, [&] {
    addStage(nest, kernel::StageKind::Elementwise,
             [&](kernel::Stage &stage) { stage.reorder(order); });
  });
}

void Lowering::fill(Value number, const Strided &target) {
  Type element = nd::typeOf(target.handle).getElementType();
  write({{target.sizes, {{Term::Number, element, number}}}}, target.handle, target.address());
}

void Lowering::lowerNewTensor(Operation *op) {
  if (isa<nd::EmptyOp>(op)) {
    allocateResult(op);
  } else if (isa<nd::ReduceOp>(op) && !op->hasAttr(kernel::kUnrolledAttribute)) {
    lowerReduce(cast<nd::ReduceOp>(op));
  } else if (auto concat = dyn_cast<nd::ConcatOp>(op)) {
    lowerConcat(concat);
  } else if (auto pad = dyn_cast<nd::PadOp>(op)) {
    lowerPad(pad);
  } else if (auto call = dyn_cast<nd::DeviceCallOp>(op)) {
    lowerDeviceCall(call);
  } else if (!op->hasAttr(nd::kReusesAttribute) || !reuseOperand(op)) {
    Expression expression{{sizesOf(op->getResult(0))}};
    expressComputed(op, Access::identity(expression.nest.sizes.size()), expression);
    Strided result = allocateResult(op);
    write(std::move(expression), result.handle, result.address());
  }
}

/// Gives false if a kernel has to make the copy in any case.
bool Lowering::reuseOperand(Operation *copy) {
  Value source = copy->getOperand(0), result = copy->getResult(0);
  if (kernel::isComputedAtUse(nd::rootOf(source).getDefiningOp()))
    return false;
  Polynomials sizes = sizesOf(result), strides = denseStrides(sizes);
  if (const Strided &old = memory.at(source);
      !hasDynamicStrides(old) && old.strides != denseStrides(old.sizes))
    return false;
  // The box must hold a reference of its own, and so must not be merged with an equal one.
  Value box = boxOf(source);
  box.getDefiningOp()->setAttr(nd::kReusesAttribute, b.getI64IntegerAttr(memory.size()));
  auto call = b.create<rt::CallOp>(b.getType<rt::AnyType>(), "reuse", box, false);
  memory[result] = {b.create<rt::UnboxOp>(result.getType(), call.getResult()), 0, sizes, strides};
  whole.insert(result);
  return true;
}

/// The loops go in the order of the input that spans the most of them.
void Lowering::lowerReduce(nd::ReduceOp op) {
  LoopNest nest = expressionOf(op.getInput()).nest;
  storePaddings(nest);
  Polynomials steps(nest.sizes.size());
  for (auto [term, walk] : llvm::zip(nest.terms, nest.walks()))
    if ((term.kind == Term::Load || term.kind == Term::Gather) &&
        llvm::count(walk, 0) < llvm::count(steps, 0))
      steps = walk;
  size_t rank = op.getType().getRank();
  refuseLongLoop(product(ArrayRef(nest.sizes).drop_front(rank)));
  Strided result = allocateResult(op);
  nest.target = result.handle;
  nest.address = result.address();
  nest.address.steps.resize(nest.sizes.size());
  nest.reduction = op.getReduction();
  // Windows lie as close as their elements, and are likely to be more.
  constexpr int64_t kManyWindows = 16;
  Order order = kernel::orderOf(steps, symbols);
  for (unsigned loop = 0; loop < rank && !onGpu; ++loop)
    if (steps[loop] != 0 && steps[loop] == steps[order.back()] && order.back() >= rank &&
        nest.sizes[loop].constant().value_or(kManyWindows) >= kManyWindows) {
      llvm::erase(order, loop);
      order.push_back(loop);
    }
  addStage(nest, kernel::StageKind::Reduction,
           [&](kernel::Stage &stage) { stage.orderReduction(rank, order); });
}

void Lowering::lowerConcat(nd::ConcatOp op) {
  if (op->hasAttr(kernel::kJointAttribute))
    return lowerStack(op);
  size_t dimension = op.getDimension(), done = 0;
  if (whole.contains(op.getInputs()[0]) && observed.growsInLoop(op)) {
    // With this dimension outermost, the runtime can leave room at the end for the next steps.
    Polynomials sizes = sizesOf(op);
    Order order = ascending(0, sizes.size());
    std::rotate(order.begin(), order.begin() + dimension, order.begin() + dimension + 1);
    Value handle = callService("extend", op.getInputs()[0],
                               {static_cast<int64_t>(dimension), sizes[dimension]}, op)
                       .handle;
    memory[op] = {handle, 0, sizes, denseStrides(sizes, order)};
    done = 1;
  } else {
    allocateResult(op);
  }
  Strided result = memory.at(op);
  Linear address = result.address();
  llvm::SaveAndRestore<Attribute> inParts(partOf, DistinctAttr::create(b.getUnitAttr()));
  for (auto [index, input] : llvm::enumerate(op.getInputs())) {
    if (index >= done)
      write(expressionOf(input), result.handle, address);
    address.offset = address.offset + sizesOf(input)[dimension] * address.steps[dimension];
  }
}

void Lowering::lowerStack(nd::ConcatOp op) {
  Expression expression{{sizesOf(op.getInputs()[0])}};
  LoopNest &nest = expression.nest;
  auto terms = llvm::map_to_vector(op.getInputs(), [&](Value input) {
    return express(input, Access::identity(nest.sizes.size()), expression);
  });
  nest.add({Term::Map,
            op.getType().getElementType(),
            nullptr,
            {},
            nd::Function::Cast,
            {terms.pop_back_val()}});
  Strided result = allocateResult(op);
  Linear address = result.address();
  for (size_t term : terms) {
    nest.otherResults.emplace_back(term, address);
    address.offset = address.offset + address.steps[op.getDimension()];
  }
  write(std::move(expression), result.handle, address);
}

void Lowering::lowerPad(nd::PadOp op) {
  Expression input = expressionOf(op.getInput());
  writePadded(std::move(input), op.getValue(), polynomials(op.getStarts()), allocateResult(op));
}

void Lowering::writePadded(Expression expression, Value value, ArrayRef<Polynomial> starts,
                           Strided rest) {
  llvm::SaveAndRestore<Attribute> inParts(partOf, DistinctAttr::create(b.getUnitAttr()));
  // Each dimension in turn has its two margins filled and cut off.
  for (auto [d, start, size] : llvm::enumerate(starts, expression.nest.sizes)) {
    Strided before = rest, after = rest;
    before.sizes[d] = start;
    after.sizes[d] = rest.sizes[d] - start - size;
    after.offset = rest.offset + (start + size) * rest.strides[d];
    fill(value, before);
    fill(value, after);
    rest.sizes[d] = size;
    rest.offset = rest.offset + start * rest.strides[d];
  }
  write(std::move(expression), rest.handle, rest.address());
}

/// PyTorch refuses to write through a broadcast.
void Lowering::refuseOverlap(const Strided &target) {
  auto test = [&](arith::CmpIPredicate predicate, const Polynomial &left, int64_t right) {
    return b.createOrFold<arith::CmpIOp>(predicate, symbols.emit(b, left), symbols.emit(b, right));
  };
  Value overlaps = b.create<arith::ConstantIntOp>(0, 1);
  for (auto [size, stride] : llvm::zip(target.sizes, target.strides))
    overlaps = b.createOrFold<arith::OrIOp>(
        b.createOrFold<arith::AndIOp>(test(arith::CmpIPredicate::sgt, size, 1),
                                      test(arith::CmpIPredicate::eq, stride, 0)),
        overlaps);
  overlaps = b.createOrFold<arith::AndIOp>(test(arith::CmpIPredicate::ne, product(target.sizes), 0),
                                           overlaps);
  raiseIf(overlaps,
          "several elements of the written tensor share one place in memory; clone it first");
}

/// WebAssembly counts in 32 bits. That is safe for every loop over memory, but not over a
/// broadcast.
void Lowering::refuseLongLoop(const Polynomial &count) {
  if (cpu.pointerBytes() == 4 && count.constant().value_or(INT64_MAX) > INT32_MAX)
    raiseIf(b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ugt, symbols.emit(b, count),
                                          symbols.emit(b, INT32_MAX)),
            "WebAssembly cannot go through 2^31 elements or more");
}

void Lowering::raiseIf(Value condition, StringRef message) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(b.create<scf::IfOp>(condition, /*withElseRegion=*/false).thenBlock());
  b.create<rt::RaiseOp>("", b.create<rt::StringOp>(message));
}

void Lowering::lowerCopy(nd::CopyOp op) {
  Strided target = memory.at(op.getTarget());
  if (!nd::rootOf(op.getSource()).getDefiningOp<nd::FillOp>())
    refuseOverlap(target);
  Expression expression = expressionOf(op.getSource());
  if (groups.of(op.getSource()) == groups.of(op.getTarget())) {
    Strided snapshot = allocate(op.getSource().getType().getElementType(), target.sizes);
    write(std::move(expression), snapshot.handle, snapshot.address());
    expression = loadOf(snapshot, Access::identity(target.sizes.size()), target.sizes);
  }
  write(std::move(expression), target.handle, target.address());
}

} // namespace quench::lowering
