// The operations on tensors.
#include "conversions/PlainToOnnx/Elementwise.h"
#include "conversions/PlainToOnnx/Translator.h"

#include "dialects/plain/Transforms/Constants.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;

namespace quench::onnx_exit {

using nd::Function;
using nd::Reduction;

static ArrayRef<int64_t> shapeOf(Value value) {
  return nd::isTensor(value) ? nd::typeOf(value).getShape() : ArrayRef<int64_t>();
}

static SmallVector<int64_t> axesFrom(size_t first, size_t end) {
  return llvm::to_vector(llvm::seq(static_cast<int64_t>(first), static_cast<int64_t>(end)));
}

static Operand complete(Wire wire, Value value) {
  return {wire, SmallVector(shapeOf(value).size(), Extent::All)};
}

void Translator::bind(Value value, Wire wire) { operands[value] = complete(wire, value); }

Wire Translator::sizeOfWire(Wire tensor, int64_t dimension) {
  return g.squeeze(g.op("Shape", tensor,
                        {{"start", g.option(dimension)}, {"end", g.option(dimension + 1)}},
                        g.getI64Type()),
                   0);
}

Wire Translator::size(Value tensor, int64_t dimension) {
  OpFoldResult known = plain::knownSize(tensor, dimension);
  if (!known) {
    std::tie(tensor, dimension) = plain::originOfSize(tensor, dimension);
    return sizeOfWire(operands.at(tensor).wire, dimension);
  }
  std::optional<int64_t> fixed = getConstantIntValue(known);
  return fixed ? g.integer(*fixed) : whole(cast<Value>(known));
}

Wires Translator::sizes(Value tensor) {
  return llvm::map_to_vector(axesFrom(0, shapeOf(tensor).size()),
                             [&](int64_t d) { return size(tensor, d); });
}

Wire Translator::whole(Value value, size_t from) {
  const Operand &operand = operands.at(value);
  Wires counts;
  for (auto [d, extent] : llvm::enumerate(operand.extents))
    counts.push_back(d < from || extent == Extent::All ? g.integer(1)
                                                       : size(value, static_cast<int64_t>(d)));
  if (llvm::count(counts, g.integer(1)) == std::ssize(counts))
    return g.unsqueeze(operand.wire, axesFrom(0, operand.omitted));
  Type element = operand.wire->element;
  if (llvm::is_contained(counts, g.integer(0))) // ONNX Runtime would drop an Expand to 0.
    return g.reshape(g.cast(g.integers({}), element), sizes(value));
  Wire narrow = g.cast(operand.wire, element.isBF16() ? g.getF32Type() : element);
  return g.cast(g.op("Expand", {narrow, g.vector(counts)}), element);
}

Wires Translator::wholes(ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) { return whole(value); });
}

/// `dimensions` has the result's dimension for each of the source's, or -1 to drop one of size 1.
Operand Translator::arranged(const Operand &source, ArrayRef<int64_t> dimensions, size_t rank) {
  Operand result{source.wire, SmallVector(rank, Extent::One), rank};
  SmallVector<int64_t> dropped, kept, order, added;
  for (auto [axis, d] : llvm::enumerate(dimensions.drop_front(source.omitted))) {
    if (d < 0) {
      dropped.push_back(static_cast<int64_t>(axis));
      continue;
    }
    kept.push_back(d);
    result.extents[d] = source.extents[axis + source.omitted];
    result.omitted = std::min<size_t>(result.omitted, d);
  }
  for (int64_t d : axesFrom(result.omitted, rank))
    if (const int64_t *found = llvm::find(kept, d); found != kept.end())
      order.push_back(found - kept.begin());
    else
      added.push_back(d - static_cast<int64_t>(result.omitted));
  result.wire = g.squeeze(result.wire, dropped);
  if (!llvm::is_sorted(order))
    result.wire = g.op("Transpose", result.wire, {{"perm", g.getI64ArrayAttr(order)}});
  result.wire = g.unsqueeze(result.wire, added);
  return result;
}

static SmallVector<int64_t> dimensionsOf(nd::ViewOp view) {
  return llvm::map_to_vector(view.getMap().getResults(), [](AffineExpr index) -> int64_t {
    return isa<AffineDimExpr>(index) ? int64_t(cast<AffineDimExpr>(index).getPosition()) : -1;
  });
}

Operand Translator::map(nd::MapOp op) {
  size_t rank = op.getType().getRank();
  Operand result{nullptr, SmallVector(rank, Extent::One), rank};
  Wires inputs;
  for (Value input : op.getInputs()) {
    const Operand &own = operands.at(input);
    inputs.push_back(own.wire);
    result.omitted = std::min(result.omitted, own.omitted);
    for (auto [extent, more] : llvm::zip_equal(result.extents, own.extents))
      extent = std::max(extent, more);
  }
  result.wire = op.getFunction() == Function::Cast
                    ? convert(g, inputs[0], op.getType().getElementType())
                    : apply(g, op.getFunction(), inputs);
  return result;
}

static Wire reduced(GraphBuilder &g, Reduction reduction, Wire x, ArrayRef<int64_t> axes) {
  Type element = x->element;
  if (axes.empty())
    return x;
  bool isAll = reduction == Reduction::Min || reduction == Reduction::Product;
  if (element.isInteger(1)) {
    Wire odd = g.cast(isAll ? g.op("Not", x) : x, g.getI32Type());
    return apply(g, isAll ? Function::Le : Function::Gt,
                 {reduced(g, Reduction::Max, odd, axes), g.integer(0, g.getI32Type())});
  }
  if (reduction >= Reduction::Max && !isNarrow(x)) {
    // The high halves decide, and among equal ones the low halves.
    Type half = g.getI32Type();
    Wire unit = g.integer(int64_t(1) << 32), middle = g.integer(int64_t(1) << 31);
    Wire low = g.op("Mod", {x, unit}), high = g.cast(g.op("Div", {g.sub(x, low), unit}), half);
    Wire best = reduced(g, reduction, high, axes);
    Wire rest =
        apply(g, Function::Select,
              {apply(g, Function::Eq, {high, g.unsqueeze(best, axes)}),
               g.cast(g.sub(low, middle), half), g.integer(isAll ? INT32_MAX : INT32_MIN, half)});
    return g.add(g.mul(g.cast(best, element), unit),
                 g.add(g.cast(reduced(g, reduction, rest, axes), element), middle));
  }
  constexpr StringLiteral names[] = {"ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin"};
  Wire result =
      g.op(names[static_cast<int>(reduction)], {g.cast(x, workingType(element)), g.integers(axes)},
           {{"keepdims", g.option(0)}});
  // The standard does not say that an extreme is NaN if any element is.
  if (element.isFloat() && reduction >= Reduction::Max)
    result = apply(g, Function::Select,
                   {reduced(g, Reduction::Max, apply(g, Function::Ne, {x, x}), axes),
                    g.number(NAN, element), result});
  return g.cast(result, element);
}

Operand Translator::reduce(nd::ReduceOp op) {
  Value input = op.getInput();
  int64_t rank = op.getType().getRank();
  SmallVector<int64_t> dimensions = axesFrom(0, shapeOf(input).size()), axes, kept;
  // The reduction takes any axes, so it needs no transposition in front of it.
  if (auto view = input.getDefiningOp<nd::ViewOp>();
      view && llvm::all_of(ArrayRef(dimensions).drop_front(rank), [&](int64_t d) {
        return view.getMap().isFunctionOfDim(d) || shapeOf(input)[d] == 1;
      })) {
    dimensions = dimensionsOf(view);
    input = view.getSource();
  }
  for (auto [axis, d] : llvm::enumerate(dimensions))
    if (d >= rank)
      axes.push_back(static_cast<int64_t>(axis));
    else
      kept.push_back(d);
  return arranged(
      {reduced(g, op.getReduction(), whole(input), axes), SmallVector(kept.size(), Extent::All)},
      kept, rank);
}

Operand Translator::contract(nd::ContractOp op) {
  size_t batch = op.getBatch(), k = op.getRankOfK(), m = op.getType().getRank() - batch - 1;
  bool isDirect = k == 1 && (m == 1 || batch == 0);
  Operand result = complete(nullptr, op);
  Wire left = whole(op.getLeft(), isDirect ? batch : 0);
  Wire right = whole(op.getRight(), isDirect ? batch : 0);
  if (isDirect) {
    const Operand &rows = operands.at(op.getLeft()), &columns = operands.at(op.getRight());
    for (size_t d : llvm::seq(batch))
      // If the right matrices are empty, ONNX Runtime gives the left's batch.
      result.extents[d] = rows.extents[d] == Extent::All ? Extent::All
                          : ShapedType::isDynamicShape(shapeOf(op.getRight()).take_back(2))
                              ? Extent::OneOrAll
                              : std::max(rows.extents[d], columns.extents[d]);
    right = g.squeeze(right, axesFrom(0, std::min(columns.omitted, batch)));
  } else {
    auto merged = [&](Wire x, Value tensor, size_t first, size_t second) {
      Wires all = sizes(tensor), shape(ArrayRef(all).take_front(batch));
      for (ArrayRef<Wire> run :
           {ArrayRef(all).slice(batch, first), ArrayRef(all).take_back(second)})
        shape.push_back(std::accumulate(run.begin(), run.end(), g.integer(1),
                                        [&](Wire a, Wire b) { return g.mul(a, b); }));
      return g.reshape(x, shape);
    };
    left = merged(left, op.getLeft(), m, k);
    right = merged(right, op.getRight(), k, 1);
  }
  if (Type bytes = left->element; bytes.isInteger()) {
    // With signed weights, ONNX Runtime saturates on many CPUs.
    Wire moved = g.op("Add", {g.cast(right, g.getI32Type()), g.integer(128, g.getI32Type())});
    result.wire = g.op("MatMulInteger",
                       {left, g.cast(moved, bytes), g.integer(0, bytes), g.integer(128, bytes)}, {},
                       g.getI32Type());
  } else if (left->element.isF64()) {
    // ONNX Runtime would move a factor on either side into the matmul, as an f32.
    auto apart = [&](Wire x) { return x->producer ? g.op("Sum", x) : x; };
    result.wire = apart(g.op("MatMul", {apart(left), apart(right)}));
  } else {
    result.wire = g.op("MatMul", {left, right});
  }
  if (!isDirect && m != 1)
    result.wire = g.reshape(result.wire, sizes(op));
  return result;
}

Wire Translator::pad(nd::PadOp op) {
  Wires amounts = wholes(op.getStarts());
  for (auto [start, inner, outer] :
       llvm::zip_equal(wholes(op.getStarts()), sizes(op.getInput()), sizes(op)))
    amounts.push_back(g.sub(g.sub(outer, inner), start));
  Type element = op.getType().getElementType(), working = workingType(element);
  if (amounts.empty())
    return whole(op.getInput());
  return g.cast(g.op("Pad", {g.cast(whole(op.getInput()), working), g.vector(amounts),
                             g.cast(filled(op.getValue(), element), working)}),
                element);
}

Wire Translator::filled(Value number, Type element) {
  TypedAttr known;
  ElementsAttr stored =
      matchPattern(number, m_Constant(&known)) ? plain::constantOfNumber(known, element) : nullptr;
  return stored ? g.constant(stored) : convert(g, whole(number), element);
}

Wire Translator::slice(plain::SliceOp op) {
  Wires starts, ends;
  SmallVector<int64_t> axes, steps;
  for (int64_t d : axesFrom(0, op.getSteps().size())) {
    if (plain::hasSize(op.getSource(), d, plain::knownSize(op, d)))
      continue;
    axes.push_back(d);
    steps.push_back(op.getSteps()[d]);
    starts.push_back(whole(op.getStarts()[d]));
    ends.push_back(g.add(starts.back(), g.mul(size(op, d), g.integer(steps.back()))));
  }
  Wires inputs{whole(op.getSource()), g.vector(starts), g.vector(ends), g.integers(axes)};
  if (llvm::count(steps, 1) != std::ssize(steps))
    inputs.push_back(g.integers(steps));
  return axes.empty() ? inputs[0] : g.op("Slice", inputs);
}

Wire Translator::insert(plain::InsertOp op) {
  Wires starts = wholes(op.getStarts()), counts = sizes(op.getSource()),
        all = sizes(op.getTarget());
  Wire source = whole(op.getSource());
  if (!counts.empty() && llvm::count(counts, g.integer(1)) == std::ssize(counts))
    return g.op("ScatterND", {whole(op.getTarget()), g.unsqueeze(g.vector(starts), 0),
                              g.squeeze(source, axesFrom(1, counts.size()))});
  std::function<Wire(Wire, int64_t)> into = [&](Wire target, int64_t d) {
    if (d == std::ssize(counts))
      return source;
    if (counts[d] == all[d])
      return into(target, d + 1);
    Wire end = g.add(starts[d], counts[d]);
    Wires parts{into(g.slice(target, d, starts[d], end), d + 1)};
    if (starts[d]->integer() != 0)
      parts.insert(parts.begin(), g.slice(target, d, g.integer(0), starts[d]));
    if (end != all[d])
      parts.push_back(g.slice(target, d, end, all[d]));
    return g.concat(parts, d);
  };
  return into(whole(op.getTarget()), 0);
}

/// ONNX Runtime's ScatterND shares the elements among threads, which then race on an index.
Wire Translator::scatter(plain::ScatterOp op) {
  Type element = op.getType().getElementType(), working = workingType(element);
  std::optional<Reduction> reduction = nd::symbolizeReduction(op.getReduction().value_or(""));
  if (!reduction)
    return g.op("ScatterElements", wholes({op.getTarget(), op.getIndices(), op.getSource()}));
  auto into = [&](Wire target, Wire source, Reduction how) {
    constexpr StringLiteral names[] = {"add", "mul", "max", "min"};
    return g.op("ScatterElements", {target, whole(op.getIndices()), source},
                {{"reduction", g.getStringAttr(names[static_cast<int>(how)])}});
  };
  Wire target = g.cast(whole(op.getTarget()), working);
  Wire source = g.cast(whole(op.getSource()), working), result = into(target, source, *reduction);
  if (element.isFloat() && reduction >= Reduction::Max) {
    auto onlyNan = [&](Wire x) {
      return apply(g, Function::Select, {apply(g, Function::Ne, {x, x}), x, g.number(0, working)});
    };
    result = g.op("Add", {result, into(onlyNan(target), onlyNan(source), Reduction::Sum)});
  }
  return g.cast(result, element);
}

Wire Translator::load(nd::LoadOp op) {
  Wire element = whole(op.getSource());
  for (Value index : op.getIndices())
    element = g.op("Gather", {element, whole(index)});
  return g.cast(element, op.getType());
}

Operand Translator::translateTensor(Operation *op) {
  Value result = op->getResult(0);
  Type element = getElementTypeOrSelf(result);
  size_t rank = shapeOf(result).size();
  auto repeated = [&](Wire one) { return Operand{one, SmallVector(rank, Extent::One), rank}; };
  auto all = [&](Wire wire) { return complete(wire, result); };
  return TypeSwitch<Operation *, Operand>(op)
      .Case([&](nd::EmptyOp) { return repeated(g.number(0, element)); })
      .Case([&](nd::FillOp fill) { return repeated(filled(fill.getValue(), element)); })
      .Case([&](nd::ConstantOp constant) { return all(g.constant(constant.getElements())); })
      .Case([&](nd::IotaOp) {
        return all(g.op("Range", {g.integer(0), size(result, 0), g.integer(1)}));
      })
      .Case([&](nd::CastOp same) { return operands.at(same.getSource()); })
      .Case([&](nd::ReinterpretOp same) {
        return all(reinterpret(g, whole(same.getSource()), element));
      })
      .Case([&](nd::ViewOp view) {
        return arranged(operands.at(view.getSource()), dimensionsOf(view), rank);
      })
      .Case([&](plain::BroadcastOp same) {
        Operand source = operands.at(same.getSource());
        for (int64_t d : axesFrom(0, rank))
          if (!plain::hasSize(same.getSource(), d, plain::knownSize(same, d)))
            source.extents[d] = std::min(source.extents[d], Extent::OneOrAll);
        return source;
      })
      .Case(
          [&](nd::ReshapeOp same) { return all(g.reshape(whole(same.getSource()), sizes(same))); })
      .Case([&](nd::ConcatOp same) {
        return all(g.concat(wholes(same.getInputs()), static_cast<int64_t>(same.getDimension())));
      })
      .Case([&](plain::TakeOp take) {
        Wire indices = whole(take.getIndices());
        if (Node *from = indices->producer;
            from && from->type == "Cast" && from->inputs[0]->element.isInteger(32))
          indices = from->inputs[0];
        return all(g.op("Gather", {whole(take.getSource()), indices},
                        {{"axis", take.getDimensionAttr()}}));
      })
      .Case([&](nd::SizeOp query) {
        return all(size(query.getTensor(), static_cast<int64_t>(query.getDimension())));
      })
      .Case([&](nd::MapOp same) { return map(same); })
      .Case([&](nd::ReduceOp same) { return reduce(same); })
      .Case([&](nd::ContractOp same) { return contract(same); })
      .Case([&](nd::PadOp same) { return all(pad(same)); })
      .Case([&](nd::LoadOp same) { return all(load(same)); })
      .Case([&](plain::SliceOp same) { return all(slice(same)); })
      .Case([&](plain::InsertOp same) { return all(insert(same)); })
      .Case([&](plain::ScatterOp same) { return all(scatter(same)); })
      .Default([](Operation *) { return Operand{}; });
}

} // namespace quench::onnx_exit
