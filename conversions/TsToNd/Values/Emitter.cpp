#include "conversions/TsToNd/Values/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace quench::evaluation {

Emitter::Emitter(MLIRContext *context, Decisions &decisions)
    : builder(UnknownLoc::get(context), context), integers(builder), decisions(decisions) {}

Fact Emitter::make(Node node) {
  node.serial = nodes.size();
  return &nodes.emplace_back(std::move(node));
}

Fact Emitter::integer(const Polynomial &polynomial) {
  auto node = [&] { return Node{.kind = Kind::Int, .integer = polynomial}; };
  if (std::optional<int64_t> constant = polynomial.constant())
    return shared(wholes[*constant], node);
  if (std::optional<Polynomial::Symbol> symbol = symbolOf(polynomial))
    return shared(symbols[*symbol], node);
  // Products of sums grow without bound, and large ones prove nothing.
  constexpr size_t kMaxTerms = 16;
  if (polynomial.terms().size() > kMaxTerms || polynomial.degree() > QUENCH_MAX_RANK)
    return integer(integers.opaque(integers.emit(polynomial), integers.range(polynomial)));
  return make(node());
}

Fact Emitter::tuple(Facts items) {
  return make({.kind = Kind::Tuple, .detail = static_cast<int32_t>(items.size()), .items = items});
}

Fact Emitter::results(Facts items) {
  if (items.size() > 1 || (items.size() == 1 && items[0]->kind > Kind::Int))
    return tuple(items);
  Fact &known = shortResults[items.empty() ? nullptr : items[0]];
  return known ? known : known = tuple(items);
}

Fact Emitter::number(Value value) {
  Attribute constant;
  matchPattern(value, m_Constant(&constant));
  if (auto truth = dyn_cast_if_present<BoolAttr>(constant))
    return boolean(truth.getValue());
  if (auto whole = dyn_cast_if_present<IntegerAttr>(constant))
    return integer(whole.getInt());
  if (auto floating = dyn_cast_if_present<FloatAttr>(constant))
    return real(floating.getValueAsDouble());
  if (value.getType().isInteger(64))
    return integer(integers.opaque(value));
  return make({.kind = value.getType().isF64() ? Kind::Float : Kind::Bool, .value = value});
}

Fact Emitter::tensor(Value value, ArrayRef<Polynomial> sizes) {
  DType dtype = dtypeOf(nd::typeOf(value).getElementType());
  Node node{Kind::Tensor, runtime::tensorDetail(dtype, std::ssize(sizes)), value};
  node.isSole = true;
  for (const Polynomial &size : sizes)
    node.sizes.push_back(integers.simplify(size));
  return make(std::move(node));
}

std::pair<nd::TensorType, SmallVector<Value>> Emitter::shaped(DType dtype,
                                                              ArrayRef<Polynomial> sizes) {
  SmallVector<int64_t> shape;
  SmallVector<Value> open;
  for (const Polynomial &size : sizes) {
    shape.push_back(integers.simplify(size).constant().value_or(ShapedType::kDynamic));
    if (ShapedType::isDynamic(shape.back()))
      open.push_back(integers.emit(size));
  }
  MLIRContext *context = builder.getContext();
  return {nd::TensorType::get(context, shape, elementType(context, dtype)), open};
}

Fact Emitter::compare(const Relation &relation) {
  if (observer)
    observer->compared(relation);
  if (std::optional<bool> truth = integers.decide(relation))
    return boolean(*truth);
  using Predicate = arith::CmpIPredicate;
  constexpr Predicate predicates[] = {Predicate::eq, Predicate::ne, Predicate::slt, Predicate::sle};
  Value left = integers.emit(relation.left), right = integers.emit(relation.right);
  Value value =
      builder.create<arith::CmpIOp>(predicates[static_cast<int>(relation.comparison)], left, right);
  return make({.kind = Kind::Bool, .value = value, .implies = {{relation.negated()}, {relation}}});
}

Fact Emitter::negate(Fact condition) {
  if (!condition->value)
    return boolean(!condition->truth);
  Value value = builder.create<arith::XOrIOp>(condition->value, valueOf(boolean(true)));
  return make({.kind = Kind::Bool,
               .value = value,
               .implies = {condition->implies[1], condition->implies[0]}});
}

std::optional<int64_t> Emitter::constantOf(Fact integer) {
  return integers.simplify(integer->integer).constant();
}

std::optional<bool> Emitter::truthOf(Fact condition) {
  if (!condition->value)
    return condition->truth;
  for (bool truth : {false, true})
    for (const Relation &relation : condition->implies[truth])
      if (integers.decide(relation) == false)
        return !truth;
  return std::nullopt;
}

bool Emitter::isConstant(Fact fact) {
  if (fact->is(Kind::Int))
    return constantOf(fact).has_value();
  return !fact->value && !fact->cell &&
         llvm::all_of(fact->items, [&](Fact item) { return isConstant(item); });
}

Fact Emitter::raise(StringRef exception, Fact message) {
  builder.create<rt::RaiseOp>(exception, valueOf(message));
  return never();
}

bool Emitter::require(Fact condition, StringRef exception, StringRef message) {
  Fact outcome = branch(
      negate(condition), [&] { return raise(exception, text(message)); }, [&] { return none(); });
  return !outcome->is(Kind::Never);
}

} // namespace quench::evaluation
