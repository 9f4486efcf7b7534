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
  if (!plan.isComputedAtUse(nd::rootOf(tensor).getDefiningOp())) {
    const Strided &source = memory.at(tensor);
    Term load{Term::Load, nd::typeOf(tensor).getElementType(), source.handle,
              source.address(access)};
    for (auto [index, term] : llvm::enumerate(expression.kernel.terms))
      if (term.kind == Term::Load && term.value == load.value && term.place == load.place)
        return index;
    return expression.kernel.add(load);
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
  size_t result = isSum ? expression.kernel.add({Term::Number, element, symbols.emit(b, 0)}) : 0;
  for (int64_t tap = 0; tap < ShapedType::getNumElements(window); ++tap) {
    Access inside = access;
    for (int64_t index : delinearize(tap, computeStrides(window)))
      inside.indices.push_back({index, Polynomials(access.loops)});
    size_t next = express(op.getInput(), inside, expression);
    Term step{Term::Map, element, nullptr, {}, functionOf(op.getReduction()), {result, next}};
    if (const Term &last = expression.kernel.terms[next]; last.function == nd::Function::Mul &&
                                                          step.function == nd::Function::Add &&
                                                          element.isFloat()) {
      step.function = nd::Function::Fma;
      step.operands = {last.operands[0], last.operands[1], result};
    }
    if (tap == 0 && !isSum)
      step = {Term::Map, element, nullptr, {}, nd::Function::Cast, {next}};
    result = expression.kernel.add(step);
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
        term = expressPlaces(gather.getSource(), gather.getIndices(), access, expression);
      })
      .Case([&](nd::ContractOp contraction) {
        term.kind = Term::Product;
        expression.contraction = contraction;
        expression.product = access;
      });
  return expression.kernel.add(std::move(term));
}

Lowering::Expression Lowering::expressionOf(Value tensor) {
  Expression expression{{sizesOf(tensor)}};
  express(tensor, Access::identity(expression.kernel.sizes.size()), expression);
  return expression;
}

Lowering::Expression Lowering::loadOf(const Strided &source, const Access &access,
                                      Polynomials sizes) {
  Type element = nd::typeOf(source.handle).getElementType();
  return {{std::move(sizes), {{Term::Load, element, source.handle, source.address(access)}}}};
}

void Lowering::write(Expression expression, Value target, const Linear &place) {
  expression.kernel.target = target;
  expression.kernel.place = place;
  if (expression.contraction)
    return writeContraction(std::move(expression));
  Order order = orderOf(place.steps);
  // Three channels that are padded to four bytes would leave a vector nearly empty.
  if (order.size() > 1 && nd::typeOf(target).getElementType().isUnsignedInteger(8) &&
      place.steps[order.end()[-2]] == kBytesPerStep &&
      expression.kernel.sizes[order.back()] != kBytesPerStep)
    std::swap(order.back(), order.end()[-2]);
  arrangeWeights(expression.kernel, order);
  kernels.add({Stage::Elementwise, std::move(expression.kernel), order});
}

void Lowering::fill(Value number, const Strided &target) {
  Type element = nd::typeOf(target.handle).getElementType();
  write({{target.sizes, {{Term::Number, element, number}}}}, target.handle, target.address());
}

void Lowering::lowerFresh(Operation *op) {
  if (isa<nd::EmptyOp>(op)) {
    allocateResult(op, ascending(0, nd::typeOf(op->getResult(0)).getRank()));
  } else if (auto reduction = dyn_cast<nd::ReduceOp>(op); reduction && !plan.isUnrolled(op)) {
    reduce(expressionOf(reduction.getInput()), reduction.getReduction(),
           reduction.getType().getRank(),
           [&](const Order &kept) { return allocateResult(op, kept); });
  } else if (auto concat = dyn_cast<nd::ConcatOp>(op)) {
    lowerConcat(concat);
  } else if (auto pad = dyn_cast<nd::PadOp>(op)) {
    lowerPad(pad);
  } else if (auto call = dyn_cast<nd::DeviceCallOp>(op)) {
    lowerDeviceCall(call);
  } else if (!op->hasAttr(nd::kReusesAttribute) || !reuseOperand(op)) {
    Expression expression{{sizesOf(op->getResult(0))}};
    expressComputed(op, Access::identity(expression.kernel.sizes.size()), expression);
    Strided result = allocateResult(op, preferredOrder(expression));
    write(std::move(expression), result.handle, result.address());
  }
}

/// Gives false if a kernel has to make the copy in any case.
bool Lowering::reuseOperand(Operation *copy) {
  Value source = copy->getOperand(0), result = copy->getResult(0);
  if (plan.isComputedAtUse(nd::rootOf(source).getDefiningOp()))
    return false;
  Polynomials sizes = sizesOf(result), strides = denseStrides(sizes);
  if (const Strided &old = memory.at(source);
      !hasOpenStrides(old) && old.strides != denseStrides(old.sizes))
    return false;
  // The box must hold a reference of its own, and so must not be merged with an equal one.
  Value box = boxOf(source);
  box.getDefiningOp()->setAttr(nd::kReusesAttribute, b.getI64IntegerAttr(memory.size()));
  auto call = b.create<rt::CallOp>(b.getType<rt::AnyType>(), "reuse", box, false);
  memory[result] = {b.create<rt::UnboxOp>(result.getType(), call.getResult()), 0, sizes, strides};
  whole.insert(result);
  return true;
}

void Lowering::reduce(Expression expression, nd::Reduction reduction, int64_t rank,
                      function_ref<Strided(const Order &)> resultIn) {
  Order kept, reduced;
  bool keepsInnermost = false;
  for (unsigned loop : preferredOrder(expression)) {
    bool isKept = loop < rank;
    (isKept ? kept : reduced).push_back(loop);
    if (expression.kernel.sizes[loop] != 1)
      keepsInnermost = isKept;
  }
  refuseLongLoop(product(ArrayRef(expression.kernel.sizes).drop_front(rank)));
  Strided result = resultIn(kept);
  Kernel &kernel = expression.kernel;
  kernel.target = result.handle;
  kernel.place = result.address();
  kernel.place.steps.resize(kernel.sizes.size());
  if (keepsInnermost)
    arrangeWeights(kernel, llvm::to_vector(llvm::concat<unsigned>(reduced, kept)));
  kernels.add({Stage::Reduction, std::move(kernel), kept, reduced, reduction, keepsInnermost});
}

void Lowering::lowerConcat(nd::ConcatOp op) {
  if (plan.isJoint(op))
    return lowerStack(op);
  size_t dimension = op.getDimension(), done = 0;
  if (extendsInLoop(op)) {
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
    allocateResult(op, preferredOrder(expressionOf(op.getInputs()[0])));
  }
  Strided result = memory.at(op);
  Linear place = result.address();
  llvm::SaveAndRestore inParts(kernels.whole, op.getOperation());
  for (auto [index, input] : llvm::enumerate(op.getInputs())) {
    if (index >= done)
      write(expressionOf(input), result.handle, place);
    place.offset = place.offset + sizesOf(input)[dimension] * place.steps[dimension];
  }
}

/// Whether the first input may be this operation's result from an earlier round of a loop.
bool Lowering::extendsInLoop(nd::ConcatOp op) const {
  Value first = op.getInputs()[0];
  return op->getParentOfType<LoopLikeOpInterface>() && whole.contains(first) &&
         plan.groups.of(first) == plan.groups.of(op) && plan.observed.isPlainValue(op);
}

void Lowering::lowerStack(nd::ConcatOp op) {
  Expression expression{{sizesOf(op.getInputs()[0])}};
  Kernel &kernel = expression.kernel;
  auto terms = llvm::map_to_vector(op.getInputs(), [&](Value input) {
    return express(input, Access::identity(kernel.sizes.size()), expression);
  });
  kernel.add({Term::Map,
              op.getType().getElementType(),
              nullptr,
              {},
              nd::Function::Cast,
              {terms.pop_back_val()}});
  Strided result = allocateResult(op, preferredOrder(expression));
  Linear place = result.address();
  for (size_t term : terms) {
    kernel.otherResults.emplace_back(term, place);
    place.offset = place.offset + place.steps[op.getDimension()];
  }
  write(std::move(expression), result.handle, place);
}

void Lowering::lowerPad(nd::PadOp op) {
  Expression expression = expressionOf(op.getInput());
  // Each dimension in turn has its two margins filled and cut off.
  Strided rest = allocateResult(op, preferredOrder(expression));
  llvm::SaveAndRestore inParts(kernels.whole, op.getOperation());
  for (auto [d, start, size] :
       llvm::enumerate(polynomials(op.getStarts()), expression.kernel.sizes)) {
    Strided before = rest, after = rest;
    before.sizes[d] = start;
    after.sizes[d] = rest.sizes[d] - start - size;
    after.offset = rest.offset + (start + size) * rest.strides[d];
    fill(op.getValue(), before);
    fill(op.getValue(), after);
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
  if (plan.groups.of(op.getSource()) == plan.groups.of(op.getTarget())) {
    Strided snapshot = allocate(op.getSource().getType().getElementType(), target.sizes);
    write(std::move(expression), snapshot.handle, snapshot.address());
    expression = loadOf(snapshot, Access::identity(target.sizes.size()), target.sizes);
  }
  write(std::move(expression), target.handle, target.address());
}

} // namespace quench::lowering
