// A tensor is a chain of views down to a cell. A read makes the views again if the cell has
// changed, and a write undoes them one by one.
#include "conversions/NdToPlain/Rewriter.h"
#include "conversions/NdToPlain/Strides.h"
#include "dialects/plain/Transforms/Walk.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace quench::plain {

static Polynomials polynomials(Symbols &symbols, ValueRange values) {
  Polynomials all;
  for (Value value : values)
    all.push_back(symbols.of(value));
  return all;
}

Ref Rewriter::wholeCell(Cell *cell, bool isRowMajor, bool isOrdered) {
  Value elements = heap[cell].contents->value;
  Term term{Sort::Tensor, tagOf(elements.getType()), elements, cell};
  term.basis = elements;
  term.sizes = b.sizes(elements);
  if (isRowMajor)
    term.strides = denseStrides(polynomials(symbols, term.sizes));
  term.isOrdered = isOrdered;
  return make(term);
}

Ref Rewriter::newTensor(Cell *origin, Value elements, bool isRowMajor) {
  Cell *pool = poolFor(origin, {QUENCH_TENSOR, dtypeOf(getElementTypeOrSelf(elements))});
  if (!pool) {
    Origins own;
    own.insert(origin);
    heap.set(origin, {ssa(elements), own, ++time});
    return wholeCell(origin, isRowMajor, isRowMajor);
  }
  Value old = heap[pool].contents->value;
  writeCell(pool, ssa(b.withType(b.concat({old, b.flatten(elements)}, 0), old.getType())));
  Values sizes = b.sizes(elements);
  return inPool(pool, elements.getType(), b.size(old, 0),
                symbols.emit(b, denseStrides(polynomials(symbols, sizes))), sizes, isRowMajor,
                isRowMajor);
}

Ref Rewriter::inPool(Cell *pool, Type type, Value offset, ValueRange strides, ValueRange sizes,
                     bool hasStrides, bool isOrdered) {
  Term term{Sort::Tensor, tagOf(type), nullptr, pool};
  term.parent = wholeCell(pool, true, true);
  Walk walk(b, symbols, term.basis = term.parent->value);
  walk.sizes = term.sizes = sizes;
  walk.access = {sizes.size(), {{symbols.of(offset), polynomials(symbols, strides)}}};
  term.value = walk.view(type);
  if (hasStrides)
    term.strides = walk.access.indices[0].steps;
  term.isOrdered = isOrdered;
  return make(term);
}

Values Rewriter::addressInPool(Ref tensor) {
  Linear address = Walk::of(b, symbols, tensor->value, /*onlyOne=*/true).access.indices[0];
  address.steps.insert(address.steps.begin(), address.offset);
  return symbols.emit(b, address.steps);
}

bool Rewriter::isRowMajor(Ref tensor) {
  Polynomials sizes = polynomials(symbols, tensor->sizes), dense = denseStrides(sizes);
  return tensor->strides && llvm::all_of(llvm::seq(sizes.size()), [&](size_t d) {
           return sizes[d] == 1 || (*tensor->strides)[d] == dense[d];
         });
}

namespace {

class TensorRewriter {
public:
  explicit TensorRewriter(Rewriter &r) : r(r), b(r.b) {}

  /// The elements as they are now, whether or not that is a conflict.
  Value current(Ref tensor) {
    Value elements = r.heap[tensor->cell].contents->value;
    if (elements == tensor->basis)
      return tensor->value;
    // What a loop or a branch gives has forgotten its sizes.
    if (!tensor->parent)
      return tensor->cell->isPool || hasSizes(elements, tensor->sizes)
                 ? elements
                 : b.withType(
                       b.sized<nd::CastOp>(getElementTypeOrSelf(elements), tensor->sizes, elements),
                       elements.getType());
    Value source = current(tensor->parent);
    Operation *again = b.clone(*tensor->value.getDefiningOp());
    again->setOperand(0, source);
    return again->getResult(0);
  }

  Ref view(Ref source, Type type, AffineMap map, ValueRange symbols, ValueRange sizes) {
    Polynomials numbers;
    for (Value symbol : symbols)
      numbers.push_back(r.symbols.of(symbol, /*depth=*/0));
    Access access = Access::identity(sizes.size()).through(map, numbers);
    Term term{Sort::Tensor, tagOf(type), nullptr, source->cell};
    term.sizes = sizes;
    if (source->strides) {
      Linear address = Strided{nullptr, source->offset, {}, *source->strides}.address(access);
      term.offset = address.offset;
      term.strides = address.steps;
    }
    term.isOrdered = source->isOrdered && keepsOrder(access, sizes);

    // Views of views become one, as a write could not be undone through one that repeats elements.
    term.parent = source;
    if (auto below = source->parent ? source->value.getDefiningOp<nd::ViewOp>() : nullptr) {
      numbers.clear();
      for (Value symbol : below.getSymbols())
        numbers.push_back(r.symbols.of(symbol, /*depth=*/0));
      access = access.through(below.getMap(), numbers);
      term.parent = source->parent;
    }
    Walk walk(b, r.symbols, current(term.parent));
    walk.access = access;
    walk.sizes = sizes;
    term.basis = r.heap[source->cell].contents->value;
    // A saved tensor is such a view of its storage. With its own sizes, its slices stay simple.
    bool isShaping = !source->cell->isPool && access.indices.size() == 1 && sizes.size() > 1 &&
                     cast<ShapedType>(type).hasStaticShape() && walk.isReshape();
    term.value = isShaping ? b.create<nd::ReshapeOp>(type, walk.source, false, ValueRange())
                           : walk.view(type);
    return r.make(term);
  }

  /// The very same tensor under another type.
  Ref recast(Ref source, Type type, ValueRange sizes) {
    Term term = *view(source, type, b.getMultiDimIdentityMap(sizes.size()), {}, sizes);
    term.identity = source->identity;
    return r.make(term);
  }

  void run(Operation *op) {
    Ref result =
        TypeSwitch<Operation *, Ref>(op)
            .Case([&](nd::ConstantOp constant) { return r.constants.at(constant.getElements()); })
            .Case([&](nd::SizeOp size) {
              return r.ssa(tensor(size.getTensor())->sizes[size.getDimension()]);
            })
            .Case([&](nd::StrideOp same) { return stride(same); })
            .Case([&](nd::ViewOp same) {
              return view(tensor(same.getSource()), same.getType(), same.getMap(),
                          numbers(same.getSymbols()), sizesOf(same));
            })
            .Case([&](nd::CastOp same) { return resized(same); })
            .Case([&](nd::ReshapeOp same) { return reshape(same); })
            .Case([&](nd::ContiguousOp same) { return contiguous(same); })
            .Case([&](nd::ReinterpretOp same) { return reinterpret(same); })
            .Case([&](nd::CopyOp copy) { return write(copy.getTarget(), read(copy.getSource())); })
            .Case([&](nd::StoreOp same) { return store(same); })
            .Case([&](nd::ScatterOp scatter) {
              Values indices;
              for (Value index : scatter.getIndices())
                indices.push_back(read(index));
              return write(scatter.getTarget(),
                           b.scatter(read(scatter.getTarget()), indices, read(scatter.getSource()),
                                     scatter.getReduction()));
            })
            .Default([&](Operation *) { return compute(op); });
    if (result && op->getNumResults())
      r.terms[op->getResult(0)] = result;
  }

private:
  Ref tensor(Value value) {
    Ref term = r.terms.at(value);
    return term->sort == Sort::Tensor
               ? term
               : r.wholeCell(r.newCell(r.ssa(b.placeholder(value.getType())), {}), true, true);
  }
  Value read(Value value) { return r.read(tensor(value)); }
  Value number(Value value) { return r.number(r.terms.at(value), value.getType()); }
  Values numbers(ValueRange values) {
    return llvm::map_to_vector(values, [&](Value value) { return number(value); });
  }
  Values sizesOf(nd::SizedOp op) {
    Values dynamic = numbers(op.getSizes());
    const Value *next = dynamic.begin();
    return llvm::map_to_vector(nd::typeOf(op->getResult(0)).getShape(), [&](int64_t size) {
      return ShapedType::isDynamic(size) ? *next++ : b.integer(size);
    });
  }

  /// The operation, with this in place of its tensor.
  Value applied(Operation *op, Value source) {
    IRMapping operands;
    operands.map(op->getOperands().drop_front(), numbers(op->getOperands().drop_front()));
    operands.map(op->getOperand(0), source);
    Operation *copy = b.clone(*op, operands);
    copy->setDiscardableAttrs(b.getDictionaryAttr({}));
    return copy->getResult(0);
  }

  Ref alias(nd::SizedOp op, Ref source, std::optional<Polynomials> strides, bool isOrdered) {
    Value value = applied(op, current(source));
    Term term{Sort::Tensor, tagOf(value.getType()), value, source->cell};
    term.parent = source;
    term.basis = r.heap[source->cell].contents->value;
    term.sizes = sizesOf(op);
    term.strides = std::move(strides);
    term.offset = source->offset;
    term.isOrdered = isOrdered;
    return r.make(term);
  }

  /// Of a whole cell it stays a cast, from which views learn the sizes.
  Ref resized(nd::CastOp op) {
    Ref source = tensor(op.getSource());
    Values sizes = sizesOf(op);
    if (source->parent)
      return recast(source, op.getType(), sizes);
    Term term = *alias(
        op, source, source->strides ? denseStrides(polynomials(r.symbols, sizes)) : source->strides,
        source->isOrdered);
    term.identity = source->identity;
    return r.make(term);
  }

  /// Gives the view where `isView` holds, and else a copy. Null means that nothing is known.
  Ref viewOrCopy(Ref source, Value isView, function_ref<Ref()> asView, function_ref<Value()> values,
                 bool isAlwaysRowMajor) {
    auto copy = [&] { return r.withNewIdentity(r.newTensor(r.allocation(), values(), true)); };
    if (isView && (matchPattern(isView, m_Constant()) || source->cell->isPool))
      return r.branch(
          isView,
          [&] {
            Ref same = asView();
            return Refs{same->identity ? same : r.withNewIdentity(same)};
          },
          [&] { return Refs{copy()}; })[0];
    if (source->cell->isPool)
      return r.refuse("whether this is a view or a copy depends on strides, and a write can tell",
                      "call clone() on it");
    Origins origins = r.heap[source->cell].origins;
    origins.insert(r.allocation());
    bool isOrdered = isAlwaysRowMajor || source->isOrdered;
    return r.wholeCell(r.newCell(r.ssa(values()), origins), isAlwaysRowMajor, isOrdered);
  }

  Ref reshape(nd::ReshapeOp op) {
    Ref source = tensor(op.getSource());
    Values sizes = sizesOf(op);
    std::optional<Polynomials> proven;
    if (source->strides)
      proven =
          Strided{nullptr, 0, polynomials(r.symbols, source->sizes), *source->strides}.stridesFor(
              polynomials(r.symbols, sizes));
    auto asView = [&] {
      if (!source->cell->isPool)
        return alias(op, source, proven, source->isOrdered);
      Values address = r.addressInPool(source);
      return r.inPool(source->cell, op.getType(), address[0],
                      reshapedStrides(b, source->sizes, ArrayRef(address).drop_front(), sizes),
                      sizes, source->strides.has_value(), source->isOrdered);
    };
    if (proven || (op.getStrict() && (source->strides || !source->cell->isPool)))
      return asView();
    Value isView = source->strides
                       ? allowsView(b, source->sizes, r.symbols.emit(b, *source->strides), sizes)
                       : nullptr;
    return viewOrCopy(source, isView, asView, [&] { return applied(op, r.read(source)); }, false);
  }

  Ref contiguous(nd::ContiguousOp op) {
    Ref source = tensor(op.getSource());
    auto same = [&] { return recast(source, op.getType(), sizesOf(op)); };
    bool isPlain = op.getRule() != nd::StrideRule::ToChannelsLast;
    if (isPlain && r.isRowMajor(source))
      return same();
    Value isView = source->strides && !op.getRule()
                       ? isContiguous(b, source->sizes, r.symbols.emit(b, *source->strides))
                       : nullptr;
    Ref result = viewOrCopy(
        source, isView, same, [&] { return b.withType(r.read(source), op.getType()); },
        !op.getRule());
    if (isPlain || result->sort != Sort::Tensor)
      return result;
    Term turned = *result;
    turned.isOrdered = false;
    return r.make(turned);
  }

  Ref stride(nd::StrideOp op) {
    Ref source = tensor(op.getTensor());
    if (isReturned(op))
      return r.refuse("the result tells of a tensor's strides, which a plain tensor lacks");
    if (!source->strides)
      return r.refuse("the model reads strides that are not known at compile time",
                      "call contiguous() on the tensor first");
    return r.ssa(r.symbols.emit(b, (*source->strides)[op.getDimension()]));
  }

  Ref reinterpret(nd::ReinterpretOp op) {
    Ref source = tensor(op.getSource());
    if (source->cell->isPool || op.getType().getRank() != op.getSource().getType().getRank())
      return r.refuse("a plain tensor cannot be viewed as this dtype");
    return alias(op, source, source->strides, source->isOrdered);
  }

  Ref write(Value target, Value values) { return write(tensor(target), values); }
  Ref write(Ref target, Value values) {
    r.readCell(target->cell);
    for (Ref step = target; step->parent; step = step->parent) {
      Value whole = current(step->parent);
      Operation *op = step->value.getDefiningOp();
      if (isa<nd::ViewOp>(op)) {
        Walk walk = Walk::of(b, r.symbols, step->value, /*onlyOne=*/true);
        walk.source = whole;
        if (step != target && !walk.isInjective())
          r.noteConflict(r.heap[target->cell].origins);
        values = walk.write(values);
      } else if (isa<nd::ReshapeOp>(op)) {
        values = b.reshape(values, step->parent->sizes);
      } else if (isa<nd::ReinterpretOp>(op)) {
        values = b.sized<nd::ReinterpretOp>(getElementTypeOrSelf(whole), b.sizes(values), values);
      }
    }
    r.writeCell(target->cell,
                r.ssa(b.withType(values, r.heap[target->cell].contents->value.getType())));
    return nullptr;
  }

  Ref store(nd::StoreOp op) {
    Ref target = tensor(op.getTarget());
    Type element = getElementTypeOrSelf(op.getTarget());
    auto symbols = llvm::map_to_vector(llvm::seq(op.getIndices().size()),
                                       [&](size_t d) { return b.getAffineSymbolExpr(d); });
    Ref one = view(target, b.shaped(element, {}).first,
                   AffineMap::get(0, symbols.size(), symbols, b.getContext()),
                   numbers(op.getIndices()), {});
    return write(one, b.sized<nd::FillOp>(element, {}, number(op.getValue())));
  }

  /// For an operation that only reads its operands.
  Ref compute(Operation *op) {
    auto map = dyn_cast<nd::MapOp>(op);
    bool isRowMajor = !map || map.getDense() || map.getType().getRank() < 2 ||
                      llvm::all_of(
                          map.getInputs().drop_back(map.countModels() ? 1 : 0),
                          [&](Value input) { return tensor(input)->isOrdered; });
    if (map && map.getFunction() == nd::Function::Like) {
      Value values = read(map.getInputs().back());
      return r.newTensor(r.allocation(), converted(values, map.getType()),
                         isRowMajor && map.getRule() != nd::StrideRule::ToChannelsLast);
    }
    if (map && map.getFunction() == nd::Function::Cast)
      return r.newTensor(r.allocation(), converted(read(map.getInputs()[0]), map.getType()),
                         isRowMajor);
    IRMapping operands;
    for (Value operand : op->getOperands())
      operands.map(operand, nd::isTensor(operand) ? read(operand) : number(operand));
    Operation *copy = b.clone(*op, operands);
    copy->setDiscardableAttrs(b.getDictionaryAttr({}));
    for (auto [index, result] : llvm::enumerate(copy->getResults()))
      r.terms[op->getResult(index)] = nd::isTensor(result)
                                          ? r.newTensor(r.allocation(index), result, isRowMajor)
                                          : r.ssa(result);
    return nullptr;
  }

  Value converted(Value values, nd::TensorType type) {
    if (getElementTypeOrSelf(values) != type.getElementType())
      values = b.map(nd::Function::Cast, values, type.getElementType());
    return b.withType(values, type);
  }

  Rewriter &r;
  PlainBuilder &b;
};

} // namespace

Ref Rewriter::withType(Ref tensor, Type type) {
  if (tensor->sort != Sort::Tensor || tensor->value.getType() == type)
    return tensor;
  Values sizes = tensor->sizes;
  for (auto [size, wanted] : llvm::zip_equal(sizes, cast<nd::TensorType>(type).getShape()))
    size = ShapedType::isDynamic(wanted) ? size : b.integer(wanted);
  return TensorRewriter(*this).recast(tensor, type, sizes);
}

Ref Rewriter::storageOf(Ref tensor) {
  // A copy or a pool has not kept what lies around the tensor.
  if (!tensor->strides || !heap[tensor->cell].origins.contains(tensor->cell))
    return refuse("the model reaches a storage whose layout is not known at compile time",
                  "call clone(memory_format=torch.contiguous_format) on the tensor first");
  Term term{Sort::Tensor, {}, nullptr, tensor->cell};
  term.basis = heap[tensor->cell].contents->value;
  if (tensor->tag != tagOf(tensor->value.getType()) ||
      getElementTypeOrSelf(tensor->value) != getElementTypeOrSelf(term.basis))
    return refuse("the model reaches the storage of a complex or a reinterpreted tensor");
  for (term.parent = tensor; term.parent->parent;)
    term.parent = term.parent->parent;
  term.sizes = {b.product(term.parent->sizes)};
  term.value = b.sized<nd::ReshapeOp>(getElementTypeOrSelf(term.basis), term.sizes,
                                      TensorRewriter(*this).current(term.parent), false);
  term.tag = tagOf(term.value.getType());
  term.strides = Polynomials{1};
  return make(term);
}

Value Rewriter::read(Ref tensor) {
  readCell(tensor->cell);
  return TensorRewriter(*this).current(tensor);
}

void Rewriter::rewriteTensorOperation() { TensorRewriter(*this).run(operation); }

} // namespace quench::plain
