// Gathers what is fused into each kernel's root, chooses the result's layout, and launches it.
#include "conversions/NdToLinalg/Lowering.h"
#include "dialects/rt/Rt.h"
#include "lib/Support/DType.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace quench::lowering {

static size_t add(Kernel &kernel, Term term) {
  kernel.terms.push_back(std::move(term));
  return kernel.terms.size() - 1;
}

size_t Lowering::express(Value tensor, const Access &access, Expression &expression) {
  Operation *op = tensor.getDefiningOp();
  if (!plan.isComputedAtUse(nd::rootOf(tensor).getDefiningOp())) {
    const Strided &source = memory.at(tensor);
    Term load{Term::Load, nd::typeOf(tensor).getElementType(), source.handle,
              source.address(access)};
    for (auto [index, term] : llvm::enumerate(expression.kernel.terms))
      if (term.kind == Term::Load && term.value == load.value && term.place == load.place)
        return index;
    return add(expression.kernel, load);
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

size_t Lowering::expressComputed(Operation *op, const Access &access, Expression &expression) {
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
        addOperands(map.getInputs().drop_front(term.function == nd::Function::Like));
      })
      .Case([&](nd::GatherOp gather) {
        const Strided &source = memory.at(gather.getSource());
        term = {.kind = Term::Gather,
                .element = term.element,
                .value = source.handle,
                .place = {source.offset},
                .strides = source.strides};
        addOperands(gather.getIndices());
      })
      .Case([&](nd::ContractOp contraction) {
        term.kind = Term::Product;
        expression.contraction = contraction;
        expression.product = access;
      });
  return add(expression.kernel, std::move(term));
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

Order Lowering::orderOf(ArrayRef<Polynomial> steps) {
  constexpr int64_t kGuessedSize = 8;
  auto lengths = llvm::map_to_vector(steps, [&](const Polynomial &step) {
    auto guess = [&](auto symbol) { return strideGuesses.lookup_or(symbol, kGuessedSize); };
    return std::abs(step.substitute(guess).constantTerm());
  });
  // A loop that does not move says nothing, so it keeps its place.
  Order order = ascending(0, steps.size());
  Order moving = llvm::filter_to_vector(order, [&](unsigned loop) { return lengths[loop] != 0; });
  llvm::stable_sort(moving, [&](unsigned x, unsigned y) { return lengths[x] > lengths[y]; });
  auto *next = moving.begin();
  for (unsigned &loop : order)
    if (lengths[loop] != 0)
      loop = *next++;
  return order;
}

/// A contraction's own order, or else that of the input which spans the most loops.
Order Lowering::preferredOrder(const Expression &expression) {
  Polynomials steps(expression.kernel.sizes.size());
  if (expression.contraction)
    steps = Strided{.strides = denseStrides(Polynomials(expression.product.indices.size(), 2))}
                .address(expression.product)
                .steps;
  else
    for (const Term &term : expression.kernel.terms)
      if (term.kind == Term::Load && llvm::count(term.place.steps, 0) < llvm::count(steps, 0))
        steps = term.place.steps;
  return orderOf(steps);
}

Strided Lowering::allocate(Type element, const Polynomials &sizes, ArrayRef<unsigned> order) {
  auto shape = llvm::map_to_vector(
      sizes, [](const Polynomial &size) { return size.constant().value_or(ShapedType::kDynamic); });
  Polynomials strides = denseStrides(sizes, order);
  SmallVector<Value> sizeValues = symbols.emit(b, sizes), strideValues = symbols.emit(b, strides);
  return {
      b.create<rt::AllocateOp>(b.getType<nd::TensorType>(shape, element), sizeValues, strideValues),
      0, sizes, strides};
}

Strided Lowering::allocateResult(Operation *op, const Order &preferred) {
  Value result = op->getResult(0);
  Type element = nd::typeOf(result).getElementType();
  bool observed = plan.hasObservedStrides(result);
  // Callers expect results to be contiguous, and a reshape then needs no copy.
  bool rowMajor = observed || plan.groups.isReturned(result) ||
                  llvm::any_of(result.getUsers(), llvm::IsaPred<nd::ReshapeOp>);
  ValueRange sources = FusionPlan::strideSources(op);
  Strided strided = observed && !sources.empty()
                        ? callService("allocate_like", sources, {dtypeOf(element)}, result)
                        : allocate(element, sizesOf(result), rowMajor ? Order() : preferred);
  whole.insert(result);
  return memory[result] = strided;
}

void Lowering::write(Expression expression, Value target, const Linear &place) {
  expression.kernel.target = target;
  expression.kernel.place = place;
  if (expression.contraction)
    return writeContraction(std::move(expression));
  kernels.elementwise(std::move(expression.kernel), orderOf(place.steps));
}

void Lowering::fill(Value number, const Strided &target) {
  Type element = nd::typeOf(target.handle).getElementType();
  write({{target.sizes, {{Term::Number, element, number}}}}, target.handle, target.address());
}

void Lowering::lowerFresh(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([&](nd::EmptyOp) { allocateResult(op, {}); })
      .Case([&](nd::ReduceOp reduce) { lowerReduce(reduce); })
      .Case([&](nd::ConcatOp concat) { lowerConcat(concat); })
      .Case([&](nd::PadOp pad) { lowerPad(pad); })
      .Default([&](Operation *) {
        Expression expression{{sizesOf(op->getResult(0))}};
        expressComputed(op, Access::identity(expression.kernel.sizes.size()), expression);
        Strided result = allocateResult(op, preferredOrder(expression));
        write(std::move(expression), result.handle, result.address());
      });
}

void Lowering::lowerReduce(nd::ReduceOp op) {
  Expression expression = expressionOf(op.getInput());
  Order kept, reduced;
  bool keepsInnermost = false;
  for (unsigned loop : preferredOrder(expression)) {
    bool isKept = loop < op.getType().getRank();
    (isKept ? kept : reduced).push_back(loop);
    if (expression.kernel.sizes[loop] != 1)
      keepsInnermost = isKept;
  }
  Strided result = allocateResult(op, kept);
  Kernel &kernel = expression.kernel;
  kernel.target = result.handle;
  kernel.place = result.address();
  kernel.place.steps.resize(kernel.sizes.size());
  kernels.reduction(std::move(kernel), op.getReduction(), kept, reduced, keepsInnermost);
}

void Lowering::lowerConcat(nd::ConcatOp op) {
  Strided result = allocateResult(op, preferredOrder(expressionOf(op.getInputs()[0])));
  Linear place = result.address();
  for (Value input : op.getInputs()) {
    write(expressionOf(input), result.handle, place);
    place.offset =
        place.offset + sizesOf(input)[op.getDimension()] * place.steps[op.getDimension()];
  }
}

void Lowering::lowerPad(nd::PadOp op) {
  Expression expression = expressionOf(op.getInput());
  // Each dimension in turn has its two margins filled and cut off.
  Strided rest = allocateResult(op, preferredOrder(expression));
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
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(b.create<scf::IfOp>(overlaps, /*withElseRegion=*/false).thenBlock());
  b.create<rt::RaiseOp>("", b.create<rt::StringOp>("several elements of the written tensor share "
                                                   "one place in memory; clone it first"));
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
