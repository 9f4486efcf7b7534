// Chooses how results, and the weights that elementwise kernels read, lie in memory.
#include "conversions/NdToLinalg/Lowering.h"
#include "dialects/nd/Analysis/Reshapes.h"
#include "dialects/nd/Transforms/ConstantElements.h"
#include "dialects/rt/IR/Rt.h"
#include "lib/Support/DType.h"

using namespace mlir;

namespace quench::lowering {

Order Lowering::orderOf(ArrayRef<Polynomial> steps) {
  auto lengths = llvm::map_to_vector(steps, [&](const Polynomial &step) {
    return std::abs(
        step.substitute([&](auto symbol) { return strideGuesses.lookup_or(symbol, kGuessedSize); })
            .constantTerm());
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
    for (auto [term, walk] : llvm::zip(expression.kernel.terms, expression.kernel.walks()))
      if ((term.kind == Term::Load || term.kind == Term::Gather) &&
          llvm::count(walk, 0) < llvm::count(steps, 0))
        steps = walk;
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

/// Lists the runs of a new tensor's dimensions that some reshape makes into one. `dimensions` says
/// which of those each dimension of `tensor`, a view of it, is.
void Lowering::findMerges(Value tensor, ArrayRef<unsigned> dimensions,
                          SmallVectorImpl<Order> &merges) {
  for (Operation *user : tensor.getUsers()) {
    if (isa<nd::ReshapeOp>(user)) {
      for (const nd::Run &run : nd::runsOf(sizesOf(tensor), sizesOf(user->getResult(0))))
        if (run.from.size() > 1)
          merges.push_back(
              llvm::map_to_vector(run.from, [&](unsigned d) { return dimensions[d]; }));
    } else if (isa<nd::CastOp, nd::ContiguousOp>(user)) {
      findMerges(user->getResult(0), dimensions, merges);
    } else if (auto view = dyn_cast<nd::ViewOp>(user); view && nd::isOneToOne(view)) {
      Order moved(view.getType().getRank());
      for (auto [index, dimension] : llvm::zip(view.getMap().getResults(), dimensions))
        if (auto walker = dyn_cast<AffineDimExpr>(index))
          moved[walker.getPosition()] = dimension;
      findMerges(view, moved, merges);
    }
  }
}

/// The dimension along which some product takes these bytes, several at a time.
static std::optional<unsigned> depthOfBytes(Value tensor) {
  for (Operation *user : tensor.getUsers()) {
    if (isa<nd::ContractOp>(user))
      return nd::typeOf(tensor).getRank() - 1;
    auto view = dyn_cast<nd::ViewOp>(user);
    if (std::optional<unsigned> depth = view ? depthOfBytes(view) : std::nullopt)
      for (auto [dimension, index] : llvm::enumerate(view.getMap().getResults()))
        if (index.isFunctionOfDim(*depth))
          return dimension;
  }
  return std::nullopt;
}

/// The operation itself, or the only user of its result if that can take over its memory.
nd::MapOp Lowering::likeThatLaysOut(Operation *op) const {
  auto laysOut = [&](nd::MapOp map) { return map && map.countModels() && plan.observed.of(map); };
  if (auto map = dyn_cast<nd::MapOp>(op); laysOut(map))
    return map;
  auto user = op->hasOneUse() ? dyn_cast<nd::MapOp>(*op->user_begin()) : nullptr;
  bool takesOver = laysOut(user) && user->getBlock() == op->getBlock() &&
                   user.getType() == op->getResult(0).getType() &&
                   memory.contains(user.getInputs()[0]) && plan.isStored(user);
  return takesOver ? user : nullptr;
}

Strided Lowering::allocateResult(Operation *op, Order preferred) {
  Value result = op->getResult(0);
  Type element = nd::typeOf(result).getElementType();
  // A reshape needs no copy if what it merges are neighbours. Each run gathers at its innermost.
  SmallVector<Order> merges;
  findMerges(result, ascending(0, preferred.size()), merges);
  for (const Order &run : merges) {
    auto isInRun = [&](unsigned d) { return llvm::is_contained(run, d); };
    auto after = std::find_if(preferred.rbegin(), preferred.rend(), isInRun).base();
    if (llvm::count_if(preferred, isInRun) == std::ssize(run))
      llvm::copy(run, std::remove_if(preferred.begin(), after, isInRun));
  }
  if (std::optional<unsigned> depth =
          element.isUnsignedInteger(8) ? depthOfBytes(result) : std::nullopt)
    llvm::stable_sort(preferred,
                      [&](unsigned x, unsigned y) { return x != *depth && y == *depth; });
  // With no layout from nd-resolve-strides, LibTorch's is row-major.
  if (plan.observed.of(result) || plan.groups.isReturned(result))
    preferred.clear();
  nd::MapOp like = likeThatLaysOut(op);
  Strided strided =
      like ? callService("allocate_like", like.getInputs()[0], {dtypeOf(element)}, result)
           : allocate(element, sizesOf(result), preferred);
  if (like && like != op) {
    memory[like] = strided;
    whole.insert(like);
  }
  whole.insert(result);
  return memory[result] = strided;
}

/// Copies the weights that the innermost loop would have to gather into one new constant, in the
/// order of the loops.
void Lowering::arrangeWeights(Kernel &kernel, const Order &order) {
  auto innermost =
      llvm::find_if(llvm::reverse(order), [&](unsigned loop) { return kernel.sizes[loop] != 1; });
  if (innermost == order.rend())
    return;
  struct Move {
    Term *term;
    ElementsAttr source;
    Polynomials sizes;
    Linear place;
  };
  std::vector<Move> moves;
  Polynomial count = 0;
  for (Term &term : kernel.terms) {
    if (term.kind != Term::Load || term.place.steps[*innermost] == 0 ||
        term.place.steps[*innermost] == 1 ||
        (!moves.empty() && term.element != moves[0].term->element))
      continue;
    Polynomials sizes = kernel.sizes;
    for (auto [size, step] : llvm::zip(sizes, term.place.steps))
      size = step == 0 ? 1 : size;
    ElementsAttr source =
        constantElementsOf({term.value, term.place.offset, sizes, term.place.steps});
    if (!source || product(sizes).constantTerm() > source.getNumElements())
      continue;
    Linear place{count, denseStrides(sizes, order)};
    for (auto [step, old] : llvm::zip(place.steps, term.place.steps))
      step = old == 0 ? 0 : step;
    count = count + product(sizes);
    moves.push_back({&term, source, sizes, place});
  }
  if (count == 0)
    return;
  Type element = moves[0].term->element;
  ConstantElements elements(RankedTensorType::get(count.constantTerm(), element));
  for (const Move &move : moves)
    elements.copy(move.sizes, move.source, move.term->place, move.place);
  Value arranged = b.create<nd::ConstantOp>(
      b.getType<nd::TensorType>(count.constantTerm(), element), elements.finish("arranged"));
  for (const Move &move : moves) {
    move.term->value = arranged;
    move.term->place = move.place;
  }
}

} // namespace quench::lowering
