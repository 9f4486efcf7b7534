#include "conversions/Differentiate/Rules.h"

#include "dialects/autograd/Analysis/Sharing.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace quench::evaluation;

namespace quench::autograd {

//===-- From values to facts ------------------------------------------------------------------===//

Polynomial Rules::integer(Value value, evaluation::Range range) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return *constant;
  // The step of a broadcast that only the run decides.
  if (auto choice = value.getDefiningOp<arith::SelectOp>())
    if (auto a = getConstantIntValue(choice.getTrueValue()),
        b = getConstantIntValue(choice.getFalseValue());
        a && b)
      range = {std::min(*a, *b), std::max(*a, *b)};
  auto found = symbols.find(value);
  return found != symbols.end() ? found->second : symbols[value] = e.integers.opaque(value, range);
}

SmallVector<Value> Rules::dynamicSizes(Value model) {
  if (auto sized = model.getDefiningOp<nd::SizedOp>())
    return llvm::to_vector(sized.getSizes());
  if (auto custom = model.getDefiningOp<CustomOp>())
    return dynamicSizes(custom.getValues()[cast<OpResult>(model).getResultNumber()]);
  OpBuilder forward(model.getContext());
  forward.setInsertionPointAfterValue(model);
  SmallVector<Value> dynamic;
  for (auto [dimension, size] : llvm::enumerate(nd::typeOf(model).getShape()))
    if (ShapedType::isDynamic(size))
      dynamic.push_back(forward.create<nd::SizeOp>(model.getLoc(), model, dimension));
  return dynamic;
}

Polynomials Rules::sizesOf(Value model) {
  if (!sizes.contains(model)) {
    SmallVector<Value> dynamic = dynamicSizes(model);
    ArrayRef<Value> rest(dynamic);
    sizes[model] = llvm::map_to_vector<4>(nd::typeOf(model).getShape(), [&](int64_t size) {
      return ShapedType::isDynamic(size) ? integer(rest.consume_front(), {0, runtime::kMaxSize})
                                         : Polynomial(size);
    });
  }
  return sizes[model];
}

/// A check behind a branch may have fixed a gradient's sizes, and so ruled out this side of it.
Fact Rules::like(Value tensor, Value model) {
  bool isRuledOut = failed(verifyCompatibleShape(tensor.getType(), model.getType()));
  return e.tensor(isRuledOut ? retyped(tensor, model) : tensor, sizesOf(model));
}

Fact Rules::integers(ArrayRef<Polynomial> numbers) {
  return e.list(llvm::map_to_vector(numbers, [&](const Polynomial &n) { return e.integer(n); }));
}

Fact Rules::truth(Adjoint adjoint) {
  return adjoint.present ? e.number(adjoint.present) : e.boolean(true);
}

Value Rules::presence(Adjoint adjoint) { return e.valueOf(truth(adjoint)); }

Fact Rules::boxed(Value box) { return e.make({.kind = Kind::Union, .value = box}); }

Form Rules::formOf(Value model) {
  Polynomials all = sizesOf(model);
  return {.kind = Kind::Tensor, .detail = detailOf(model), .sizes = {all.begin(), all.end()}};
}

/// A rule that has been refused, or that always raises, gives nothing that is ever read.
Value Rules::valueOf(Fact result, Value model) {
  return result->is(Kind::Tensor) ? result->value
                                  : e.builder.create<rt::PlaceholderOp>(model.getType());
}

//===-- Primitives ----------------------------------------------------------------------------===//

Rules::Walks Rules::walksOf(nd::ViewOp view) {
  // The index with one dimension at 1, or with none, and all others at 0.
  std::function<Polynomial(AffineExpr, int64_t)> at = [&](AffineExpr index, int64_t one) {
    if (auto both = dyn_cast<AffineBinaryOpExpr>(index)) {
      Polynomial a = at(both.getLHS(), one), b = at(both.getRHS(), one);
      return index.getKind() == AffineExprKind::Add ? a + b : a * b;
    }
    if (auto symbol = dyn_cast<AffineSymbolExpr>(index))
      return integer(view.getSymbols()[symbol.getPosition()]);
    if (auto dimension = dyn_cast<AffineDimExpr>(index))
      return Polynomial(dimension.getPosition() == one ? 1 : 0);
    return Polynomial(cast<AffineConstantExpr>(index).getValue());
  };
  Polynomials shown = sizesOf(view);
  Walks walks{sizesOf(view.getSource())};
  auto same = view->getAttrOfType<DenseI64ArrayAttr>(kSameSizes);
  for (auto [along, index] : llvm::enumerate(view.getMap().getResults())) {
    if (same && same[along] >= 0)
      walks.whole[along] = shown[same[along]];
    walks.starts.push_back(at(index, -1));
    for (int64_t dimension = 0; dimension < std::ssize(shown); ++dimension)
      if (Polynomial step = at(index, dimension) - walks.starts.back(); step != 0)
        walks.steps.emplace_back(dimension, along, step);
  }
  return walks;
}

Fact Rules::listed(const Walks &walks) {
  return e.list(llvm::map_to_vector(walks.steps, [&](const auto &walk) {
    auto &[dimension, along, step] = walk;
    return e.tuple({e.integer(dimension), e.integer(along), e.integer(step)});
  }));
}

Fact Rules::indexList(ValueRange indices, Value model, Kept kept) {
  return e.list(llvm::map_to_vector(indices, [&](Value x) { return like(kept(x), model); }));
}

Value Rules::throughView(nd::ViewOp view, Value gradient) {
  Walks walks = walksOf(view);
  return valueOf(e.callRule("view_gradient", {like(gradient, view), integers(walks.whole),
                                              integers(walks.starts), listed(walks)}),
                 view.getSource());
}

Value Rules::through(OpOperand &use, Value gradient, Kept kept) {
  Value operand = use.get(), result = use.getOwner()->getResult(0);
  if (!nd::isTensor(operand))
    return nullptr;
  Fact g = like(gradient, result), which = e.integer(use.getOperandNumber());
  auto rule = [&](ts::Implicit name, Facts arguments) {
    return valueOf(e.callRule(name, arguments), operand);
  };
  auto allLike = [&](ValueRange tensors) {
    return e.list(llvm::map_to_vector(tensors, [&](Value x) { return like(kept(x), result); }));
  };
  auto part = [&](ArrayRef<Polynomial> starts, ArrayRef<Polynomial> lengths) {
    return rule("gradient_part", {g, integers(starts), integers(lengths)});
  };
  return TypeSwitch<Operation *, Value>(use.getOwner())
      .Case([&](nd::ContiguousOp) { return gradient; })
      .Case([&](nd::ViewOp view) { return throughView(view, gradient); })
      .Case(
          [&](nd::ReshapeOp) { return rule("reshape_gradient", {g, integers(sizesOf(operand))}); })
      .Case([&](nd::ReinterpretOp) { return rule("parts_gradient", g); })
      .Case([&](nd::MapOp map) {
        auto models = static_cast<int64_t>(map.countModels());
        return rule("map_gradient",
                    {e.text(nd::stringifyFunction(map.getFunction())),
                     e.integer(use.getOperandNumber() - models), g,
                     allLike(map.getInputs().drop_front(models)), like(kept(result), result),
                     e.text(operatorOf(map).split("::").second.rtrim('_'))});
      })
      .Case([&](nd::GatherOp gather) {
        return rule("gather_gradient",
                    {g, integers(sizesOf(operand)), allLike(gather.getIndices())});
      })
      .Case([&](nd::ReduceOp reduce) {
        Polynomials all = sizesOf(operand);
        llvm::copy(g->sizes, all.begin());
        return rule("reduce_gradient", {e.text(nd::stringifyReduction(reduce.getReduction())), g,
                                        e.tensor(kept(operand), all), like(kept(result), result)});
      })
      .Case([&](nd::ContractOp contraction) {
        auto batch = static_cast<int64_t>(contraction.getBatch());
        Polynomials right = sizesOf(contraction.getRight()), left(ArrayRef(g->sizes).drop_back());
        std::copy_n(left.begin(), batch, right.begin());
        right.back() = g->sizes.back();
        left.append(right.begin() + batch, right.end() - 1);
        return rule("contract_gradient",
                    {which, g, e.tensor(kept(contraction.getLeft()), left),
                     e.tensor(kept(contraction.getRight()), right), e.integer(batch)});
      })
      .Case([&](nd::ConcatOp concat) {
        size_t along = concat.getDimension();
        Polynomials starts(g->sizes.size()), lengths(g->sizes.begin(), g->sizes.end());
        for (Value earlier : concat.getInputs().take_front(use.getOperandNumber()))
          starts[along] = starts[along] + sizesOf(earlier)[along];
        lengths[along] = sizesOf(operand)[along];
        return part(starts, lengths);
      })
      .Case([&](nd::PadOp pad) {
        return part(llvm::map_to_vector(pad.getStarts(), [&](Value v) { return integer(v); }),
                    sizesOf(operand));
      })
      .Default([](Operation *) { return nullptr; });
}

SmallVector<Value> Rules::throughCustom(CustomOp op, ValueRange gradients, Kept kept) {
  SmallVector<Fact> given, results, inputs;
  for (auto [gradient, result] : llvm::zip_equal(gradients, op.getResults())) {
    given.push_back(like(gradient, result));
    results.push_back(like(kept(result), result));
  }
  ValueRange operands = op.getInputs();
  for (Value operand : operands)
    inputs.push_back(like(kept(operand), operand));
  SmallVector<Fact> arguments{e.list(given), e.list(results), e.list(inputs)};
  if (std::optional<StringRef> variant = op.getVariant())
    arguments.push_back(e.text(*variant));
  Fact all = e.callRule(e.library.gradientRule(op.getRule()), arguments);
  SmallVector<Value> values;
  for (auto [gradient, input] : llvm::zip(all->cell ? all->cell->items : all->items, operands))
    values.push_back(valueOf(gradient, input));
  return values;
}

std::pair<Value, Value> Rules::throughScatter(nd::ScatterOp op, Value gradient, Kept kept) {
  Value target = op.getTarget(), values = op.getSource();
  std::optional<nd::Reduction> reduction = op.getReduction();
  Fact both = e.callRule("scatter_gradients",
                         {e.text(reduction ? nd::stringifyReduction(*reduction) : "replace"),
                          like(gradient, target), like(kept(target), target),
                          indexList(op.getIndices(), values, kept), like(kept(values), values)});
  bool ended = both->items.empty();
  return {valueOf(ended ? both : both->items[0], target),
          valueOf(ended ? both : both->items[1], values)};
}

//===-- Sums and tables -----------------------------------------------------------------------===//

Value Rules::filled(Value model, int64_t number) {
  auto [type, dynamic] = e.shaped(dtypeOf(nd::typeOf(model).getElementType()), sizesOf(model));
  return e.builder.create<nd::FillOp>(type, e.integers.emit(number), dynamic);
}

Value Rules::isContiguous(Value tensor) {
  return e.valueOf(e.callRule("is_contiguous", {like(tensor, tensor)}));
}

Value Rules::settled(Adjoint adjoint, Value model) {
  return valueOf(e.callRule("settled_gradient", {like(adjoint.value, model), truth(adjoint)}),
                 model);
}

Adjoint Rules::sum(Adjoint a, Adjoint b, Value model) {
  Fact total =
      e.callRule("gradient_sum", {like(a.value, model), truth(a), like(b.value, model), truth(b)});
  return {valueOf(total, model), a.present && b.present
                                     ? e.builder.createOrFold<arith::OrIOp>(a.present, b.present)
                                     : Value()};
}

Value Rules::retyped(Value tensor, Value model) {
  return e.builder.create<nd::CastOp>(model.getType(), tensor, dynamicSizes(model));
}

void Rules::deposit(Value table, Value key, Adjoint adjoint, Value model) {
  auto add = [&] {
    Adjoint total = sum(lookUp(table, key, model, /*removes=*/false), {adjoint.value}, model);
    return e.service("dict_set", {boxed(table), boxed(key), like(total.value, model)});
  };
  e.branch(truth(adjoint), add, [&] { return e.none(); });
}

Adjoint Rules::lookUp(Value table, Value key, Value model, bool removes) {
  Fact entry[] = {boxed(table), boxed(key)};
  Form form = formOf(model);
  Fact has = e.service("dict_contains", entry, {Kind::Bool});
  Fact found = e.branch(
      has, [&] { return e.service(removes ? "dict_pop" : "dict_get", entry, form); },
      [&] { return like(filled(model, 0), model); });
  return {found->value, has->value};
}

void Rules::accumulate(Value cell, Adjoint adjoint, Value model) {
  Form form = formOf(model);
  auto add = [&] {
    Value old = e.service("get_item", {boxed(cell), e.integer(0)}, {Kind::Union})->value;
    Fact g = like(adjoint.value, model);
    Fact total = e.branch(
        e.number(e.builder.create<rt::IsOp>(old, QUENCH_NONE, 0)),
        [&] { return like(settled({adjoint.value}, model), model); },
        [&] { return e.callRule("accumulated_gradient", {e.unbox(old, form), g}); });
    return e.service("set_item", {boxed(cell), e.integer(0), total});
  };
  e.branch(truth(adjoint), add, [&] { return e.none(); });
}

void Rules::unpackSaved(Value state, Adjoint adjoint, bool frees) {
  Site site = e.decisions.child(Decisions::kRoot, TypeID::get<SaveOp>().getAsOpaquePointer());
  e.decisions.widen(site, {.elements = {Kind::Int}, .length = {1, 1}});
  e.callRule("unpack_saved", {e.unbox(state, {.kind = Kind::List, .site = site}), truth(adjoint),
                              e.boolean(frees)});
}

} // namespace quench::autograd
