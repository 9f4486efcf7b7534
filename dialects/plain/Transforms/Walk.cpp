#include "dialects/plain/Transforms/Walk.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace quench::plain {

Walk::Walk(PlainBuilder &builder, Symbols &symbols, Value tensor)
    : source(tensor), access(Access::identity(nd::typeOf(tensor).getRank())),
      sizes(builder.sizes(tensor)), b(builder), symbols(symbols) {}

Walk Walk::of(PlainBuilder &builder, Symbols &symbols, Value tensor, bool onlyOne) {
  Walk walk(builder, symbols, tensor);
  while (auto view = walk.source.getDefiningOp<nd::ViewOp>()) {
    walk.access = walk.access.through(view.getMap(),
                                      llvm::map_to_vector(view.getSymbols(), [&](Value symbol) {
                                        return symbols.of(symbol, /*depth=*/0);
                                      }));
    walk.source = view.getSource();
    if (onlyOne)
      break;
  }
  return walk;
}

bool Walk::isUnit(unsigned dimension) const { return isOneInteger(sizes[dimension]); }

bool Walk::dependsOn(unsigned dimension) const {
  return !isUnit(dimension) && llvm::any_of(access.indices, [&](const Linear &index) {
    return index.steps[dimension] != 0;
  });
}

bool Walk::walksDiagonal() const {
  return llvm::any_of(llvm::seq<unsigned>(sizes.size()), [&](unsigned d) {
    return !isUnit(d) &&
           llvm::count_if(access.indices, [&](const Linear &at) { return at.steps[d] != 0; }) > 1;
  });
}

Values Walk::sizesAt(ArrayRef<unsigned> dimensions) const {
  return llvm::map_to_vector(dimensions, [&](unsigned d) { return sizes[d]; });
}

/// The condition of `1 if condition else 0`, which is the step of a broadcast that the run decides.
static Value conditionOf(const Polynomial &step, const Symbols &symbols) {
  if (step.terms().size() != 1 || step.degree() != 1 || step.terms()[0].coefficient != 1)
    return nullptr;
  Value value = symbols.valueOf(step.terms()[0].factors[0]);
  if (auto widened = value.getDefiningOp<arith::ExtUIOp>())
    return widened.getIn().getType().isInteger(1) ? widened.getIn() : nullptr;
  auto choice = value.getDefiningOp<arith::SelectOp>();
  return choice && isOneInteger(choice.getTrueValue()) && isZeroInteger(choice.getFalseValue())
             ? choice.getCondition()
             : nullptr;
}

Walk::Axis Walk::axis(unsigned along) const {
  const Linear &index = access.indices[along];
  Axis result;
  Order left = llvm::filter_to_vector(llvm::seq<unsigned>(sizes.size()), [&](unsigned d) {
    return !isUnit(d) && index.steps[d] != 0;
  });
  if (Value condition = left.size() == 1 ? conditionOf(index.steps[left[0]], symbols) : nullptr) {
    // The library compares the two sizes, once it has checked that the source's is otherwise 1.
    auto test = condition.getDefiningOp<arith::CmpIOp>();
    auto fits = [&](Value own, Value wanted) {
      return hasSize(source, along, own) && isEqualConstantIntOrValue(wanted, sizes[left[0]]);
    };
    bool isBroadcast = index.offset == 0 && test &&
                       test.getPredicate() == arith::CmpIPredicate::eq &&
                       (fits(test.getLhs(), test.getRhs()) || fits(test.getRhs(), test.getLhs()));
    return {left, 1, b.negated(condition), isBroadcast};
  }

  result.step = left.empty() ? 1 : 0;
  for (unsigned d : left)
    if (int64_t step = index.steps[d].constant().value_or(0); step > 0)
      result.step = result.step ? std::min(result.step, step) : step;
  Polynomial next = result.step, count = 1;
  while (!left.empty()) {
    auto *found = llvm::find_if(left, [&](unsigned d) { return index.steps[d] == next; });
    if (found == left.end()) {
      result.step = 0;
      result.dimensions.append(left);
      llvm::sort(result.dimensions);
      return result;
    }
    count = count * symbols.of(sizes[*found]);
    next = count * result.step;
    result.dimensions.insert(result.dimensions.begin(), *found);
    left.erase(found);
  }
  // A walk stays within its source, so one that takes as many elements takes them all.
  result.isWhole = result.dimensions.size() == 1
                       ? hasSize(source, along, sizes[result.dimensions[0]])
                       : symbols.of(b.size(source, along)) == count;
  return result;
}

bool Walk::isInjective() const {
  SmallVector<bool> isDecided(sizes.size());
  for (unsigned along : llvm::seq(access.indices.size()))
    if (Axis one = axis(along); one.step && !one.isRepeated)
      for (unsigned d : one.dimensions)
        isDecided[d] = true;
  return llvm::all_of(llvm::seq<unsigned>(sizes.size()),
                      [&](unsigned d) { return isDecided[d] || isUnit(d); });
}

bool Walk::isReshape() const {
  Order shown;
  for (unsigned along : llvm::seq(access.indices.size())) {
    Axis one = axis(along);
    if (!one.isWhole || one.isRepeated)
      return false;
    shown.append(one.dimensions);
  }
  return shown == Order(llvm::filter_to_vector(llvm::seq<unsigned>(sizes.size()),
                                               [&](unsigned d) { return !isUnit(d); }));
}

Value Walk::view(Type type) const {
  Values operands, dynamic;
  auto expression = [&](const Polynomial &number) {
    if (std::optional<int64_t> constant = number.constant())
      return b.getAffineConstantExpr(*constant);
    operands.push_back(symbols.emit(b, number));
    return b.getAffineSymbolExpr(operands.size() - 1);
  };
  auto results = llvm::map_to_vector(access.indices, [&](const Linear &index) {
    AffineExpr sum = expression(index.offset);
    for (auto [d, step] : llvm::enumerate(index.steps))
      sum = b.getAffineDimExpr(d) * expression(step) + sum;
    return sum;
  });
  for (auto [extent, size] : llvm::zip_equal(cast<nd::TensorType>(type).getShape(), sizes))
    if (ShapedType::isDynamic(extent))
      dynamic.push_back(size);
  return b.create<nd::ViewOp>(
      type, source, AffineMap::get(sizes.size(), operands.size(), results, b.getContext()),
      operands, dynamic);
}

Value Walk::indices(const Linear &index, ArrayRef<unsigned> dimensions) const {
  Values all = sizesAt(dimensions);
  Value sum;
  auto filled = [&](const Polynomial &number, ValueRange extents) {
    return b.fill(symbols.emit(b, number), extents);
  };
  for (auto [position, d] : llvm::enumerate(dimensions)) {
    Value term = b.iota(sizes[d]);
    if (index.steps[d] != 1)
      term = b.map(nd::Function::Mul, {filled(index.steps[d], sizes[d]), term});
    if (!sum && index.offset != 0)
      term = b.map(nd::Function::Add, {filled(index.offset, sizes[d]), term});
    term = b.spread(term, position, all);
    sum = sum ? b.map(nd::Function::Add, {sum, term}) : term;
  }
  return sum ? sum : filled(index.offset, all);
}

Walk Walk::flattened() const {
  Polynomials whole;
  for (Value size : b.sizes(source))
    whole.push_back(symbols.of(size));
  Walk flat = *this;
  flat.source = b.flatten(source);
  flat.access.indices = {Strided{source, 0, whole, denseStrides(whole)}.address(access)};
  return flat;
}

Value Walk::read() const {
  if (walksDiagonal())
    return flattened().read();
  auto axes = llvm::map_to_vector(llvm::seq<unsigned>(access.indices.size()),
                                  [&](unsigned along) { return axis(along); });
  Type element = getElementTypeOrSelf(source);

  Value result = source;
  Values counts = b.sizes(source), starts(axes.size(), b.integer(0));
  SmallVector<int64_t> steps(axes.size(), 1);
  bool isSliced = false;
  for (auto [along, one] : llvm::enumerate(axes)) {
    if (one.isWhole || !one.step)
      continue;
    isSliced = true;
    Value count = b.product(sizesAt(one.dimensions));
    counts[along] =
        one.isRepeated
            ? b.select(one.isRepeated, b.createOrFold<arith::MinSIOp>(count, b.integer(1)), count)
            : count;
    starts[along] = symbols.emit(b, access.indices[along].offset);
    steps[along] = one.step;
  }
  if (isSliced)
    result = b.sized<SliceOp>(element, counts, result, starts, steps);
  if (llvm::any_of(axes, [](const Axis &one) { return one.isRepeated; })) {
    for (auto [count, one] : llvm::zip(counts, axes))
      count = one.isRepeated ? sizes[one.dimensions[0]] : count;
    result = b.sized<BroadcastOp>(element, counts, result);
  }

  // From the last axis on, so that the others keep their numbers.
  SmallVector<AffineExpr> shown;
  Values split;
  bool isSplit = false;
  for (unsigned along : llvm::reverse(llvm::seq<unsigned>(axes.size()))) {
    const Axis &one = axes[along];
    if (!one.step)
      result = b.take(result, indices(access.indices[along], one.dimensions), along);
    isSplit |= one.step && one.dimensions.size() > 1;
    for (unsigned d : llvm::reverse(one.dimensions)) {
      shown.insert(shown.begin(), b.getAffineDimExpr(d));
      split.insert(split.begin(), sizes[d]);
    }
    if (one.dimensions.empty()) {
      shown.insert(shown.begin(), b.getAffineConstantExpr(0));
      split.insert(split.begin(), b.integer(1));
    }
  }
  if (isSplit)
    result = b.reshape(result, split);

  // Dimensions of size 1 stay where they are, if they can.
  for (auto [d, index] : llvm::enumerate(shown))
    if (shown.size() == sizes.size() && isa<AffineConstantExpr>(index) && isUnit(d))
      index = b.getAffineDimExpr(d);
  auto map = AffineMap::get(sizes.size(), 0, shown, b.getContext());
  return map.isIdentity() ? result : b.sized<nd::ViewOp>(element, sizes, result, map, ValueRange());
}

Value Walk::write(Value values) const {
  Order shown;
  Values counts, starts;
  bool isBlock = !walksDiagonal() && isInjective(), isWhole = true;
  for (unsigned along : llvm::seq(access.indices.size())) {
    Axis one = axis(along);
    isBlock &= one.step == 1 && !one.isRepeated;
    isWhole &= one.isWhole;
    shown.append(one.dimensions);
    counts.push_back(one.isWhole ? b.size(source, along) : b.product(sizesAt(one.dimensions)));
    starts.push_back(one.isWhole ? b.integer(0) : symbols.emit(b, access.indices[along].offset));
  }
  if (!isBlock) {
    Walk flat = flattened();
    Value places = flat.indices(flat.access.indices[0], ascending(0, sizes.size()));
    return b.withType(
        b.reshape(b.scatter(flat.source, places, values, std::nullopt), b.sizes(source)),
        source.getType());
  }
  if (!llvm::is_sorted(shown)) {
    SmallVector<AffineExpr> order(sizes.size(), b.getAffineConstantExpr(0));
    for (auto [position, d] : llvm::enumerate(shown))
      order[d] = b.getAffineDimExpr(position);
    values =
        b.sized<nd::ViewOp>(getElementTypeOrSelf(values), sizesAt(shown), values,
                            AffineMap::get(shown.size(), 0, order, b.getContext()), ValueRange());
  }
  values = b.reshape(values, counts);
  return isWhole ? b.withType(values, source.getType())
                 : b.create<InsertOp>(values, source, starts).getResult();
}

} // namespace quench::plain
