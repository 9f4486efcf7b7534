// Turns facts into run-time values and back.
#include "conversions/TsToNd/Values/Data.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace quench::evaluation {

/// The code for an error names each value that is held, so a call's grows with the square of its
/// arguments.
constexpr size_t kMaxPieceItems = 128;

/// Whether the form is one hole, and not several or none.
static bool isHole(const Form &form) {
  return !form.known && !form.isVirtual && !isCompound(form.kind) &&
         !llvm::is_contained(
             {Kind::None, Kind::Device, Kind::Module, Kind::Never, Kind::Undefined, Kind::Unknown},
             form.kind);
}

Type Emitter::holeType(const Form &form) {
  switch (form.kind) {
  case Kind::Bool:
    return builder.getI1Type();
  case Kind::Int:
    return builder.getI64Type();
  case Kind::Float:
    return builder.getF64Type();
  case Kind::Union:
    return builder.getType<rt::AnyType>();
  case Kind::Tensor: {
    auto shape = llvm::map_to_vector(form.sizes, [](const std::optional<Polynomial> &size) {
      return (size ? size->constant() : std::nullopt).value_or(ShapedType::kDynamic);
    });
    auto dtype = static_cast<DType>(form.detail & 0xff);
    return builder.getType<nd::TensorType>(shape, elementType(builder.getContext(), dtype));
  }
  default:
    return builder.getType<rt::ObjectType>();
  }
}

void Emitter::holeTypes(const Form &form, SmallVectorImpl<Type> &types) {
  if (isHole(form))
    types.push_back(holeType(form));
  else if (!form.known)
    for (const Form &item : form.items)
      holeTypes(item, types);
}

void Emitter::fillHoles(const Form &form, Fact fact, SmallVectorImpl<Value> &values) {
  if (form.known || form.kind == Kind::Unknown)
    return;
  if (fact->is(Kind::Undefined)) {
    SmallVector<Type> types;
    holeTypes(form, types);
    for (Type type : types)
      values.push_back(rt::isCounted(type)
                           ? builder.create<rt::PlaceholderOp>(type).getResult()
                           : builder.create<arith::ConstantOp>(builder.getZeroAttr(type)));
    return;
  }
  if (!isHole(form)) {
    if (fact->cell)
      fact->cell->copied = true;
    for (auto [itemForm, item] :
         llvm::zip(form.items, fact->cell ? fact->cell->items : fact->items))
      fillHoles(itemForm, item, values);
    return;
  }
  fact->isSole = false;
  Value value = form.kind == Kind::Union ? box(fact) : valueOf(fact);
  if (auto type = dyn_cast<nd::TensorType>(holeType(form)); type && type != value.getType()) {
    SmallVector<Value> sizes;
    for (auto [wanted, size] : llvm::zip(type.getShape(), fact->sizes))
      if (ShapedType::isDynamic(wanted))
        sizes.push_back(integers.emit(size));
    value = builder.create<nd::CastOp>(type, value, sizes);
  }
  values.push_back(value);
}

Fact Emitter::fromHoles(const Form &form, ValueRange &values) {
  if (form.known)
    return form.known;
  Node node{.kind = form.kind, .detail = form.detail, .site = form.site};
  if (!isHole(form)) {
    for (const Form &item : form.items)
      node.items.push_back(fromHoles(item, values));
    if (form.isVirtual) {
      node.cell = newCell(std::exchange(node.items, {}));
      node.cell->copied = true;
    }
    return make(std::move(node));
  }

  node.value = values.front();
  values = values.drop_front();
  if (form.kind == Kind::Int)
    return integer(integers.opaque(node.value, form.range));
  for (auto [dimension, size] : llvm::enumerate(form.sizes))
    node.sizes.push_back(size ? *size
                              : integers.opaque(builder.create<nd::SizeOp>(node.value, dimension),
                                                {0, runtime::kMaxSize}));
  node.members = form.items;
  return make(std::move(node));
}

static Contents contentsOf(Emitter &e, Kind kind, Facts items,
                           function_ref<StringRef(size_t)> fieldName = nullptr) {
  int64_t length = kind == Kind::Dict ? std::ssize(items) / 2 : std::ssize(items);
  Contents contents{.length = {kind == Kind::Dict ? 0 : length, length}};
  for (auto [index, item] : llvm::enumerate(items)) {
    Form *form = &contents.elements;
    if (kind == Kind::Object)
      form = &contents.named[fieldName(index).str()];
    else if (kind == Kind::Dict && index % 2 == 0)
      form = &contents.keys;
    else if (Fact key = kind == Kind::Dict ? items[index - 1] : nullptr;
             key && key->is(Kind::Str) && !key->value)
      form = &contents.named[key->text];
    *form = e.decisions.join(*form, storable(e.formOf(item)));
  }
  return contents;
}

/// For the virtual containers among items that have become data.
static void noteCopies(Emitter &e, Facts items) {
  for (Fact item : items) {
    if (item->cell) {
      item->cell->copied = true;
      e.decisions.widen(item->site, contentsOf(e, item->kind, item->cell->items));
    }
    noteCopies(e, item->cell ? item->cell->items : item->items);
  }
}

Value Emitter::valueOf(Fact fact) {
  if (fact->value)
    return fact->value;
  switch (fact->kind) {
  case Kind::Bool:
    return builder.create<arith::ConstantOp>(builder.getBoolAttr(fact->truth));
  case Kind::Int:
    return integers.emit(fact->integer);
  case Kind::Float:
    return builder.create<arith::ConstantOp>(builder.getF64FloatAttr(fact->real));
  case Kind::Str:
    return builder.create<rt::StringOp>(fact->text);
  case Kind::Tuple:
  case Kind::Complex:
    if (Value data = newData(*this, fact->kind, fact->items)) {
      noteCopies(*this, fact->items);
      return data;
    }
    return service(fact->is(Kind::Tuple) ? "new_tuple" : "new_complex", fact->items, {Kind::List},
                   /*pure=*/true)
        ->value;
  default:
    if (!fact->cell)
      return nullptr;
    fact->cell->copied = true;
    if (fact->cell->global)
      return savedContainer(fact->cell->global);
    return allocate(fact->kind, fact->site, fact->cell->items, fact->detail);
  }
}

Value Emitter::box(Fact fact) {
  fact->isSole = false;
  if (fact->is(Kind::Union))
    return fact->value;
  if (fact->kind > Kind::Union)
    return builder.create<rt::PlaceholderOp>(builder.getType<rt::AnyType>());
  return builder.create<rt::BoxOp>(valueOf(fact), static_cast<int32_t>(fact->kind), fact->detail);
}

Fact Emitter::unbox(Value box, const Form &form) {
  if (isCompound(form.kind)) {
    Fact boxed = make({.kind = Kind::Union, .value = box});
    std::vector<Fact> items;
    for (auto [index, item] : llvm::enumerate(form.items))
      items.push_back(service("get_item", {boxed, integer(static_cast<int64_t>(index))}, item,
                              /*pure=*/true));
    return make({.kind = form.kind, .detail = form.detail, .items = items});
  }
  if (isHole(form) && form.kind != Kind::Union)
    box = builder.create<rt::UnboxOp>(holeType(form), box);
  ValueRange values(box);
  return fromHoles(form, values);
}

Fact Emitter::service(StringRef name, Facts arguments, const Form &result, bool pure) {
  auto boxes = llvm::map_to_vector(arguments, [&](Fact argument) { return box(argument); });
  Type type = result.kind == Kind::None ? Type() : builder.getType<rt::AnyType>();
  return unbox(builder.create<rt::CallOp>(type, name, boxes, pure).getResult(), result);
}

Cell *Emitter::newCell(Facts items) { return &cells.emplace_back(Cell{items, region}); }

Value Emitter::allocate(Kind kind, Site site, Facts items, int32_t detail) {
  decisions.widen(
      site, contentsOf(*this, kind, items, [&](size_t index) { return fieldName(detail, index); }));
  if (Value data = newData(*this, kind, items)) {
    noteCopies(*this, items);
    return data;
  }

  SmallVector<Fact> arguments(items);
  if (kind == Kind::Object)
    arguments.insert(arguments.begin(), integer(detail));
  StringRef name = kind == Kind::List ? "new_list" : kind == Kind::Dict ? "new_dict" : "new_object";
  if (auto given = static_cast<int64_t>(kind == Kind::Dict ? KeyOrder::countGiven(items) : 0);
      given > 1) {
    name = "new_dict_in_order";
    Fact order = make({.kind = Kind::Union, .value = keyOrder.orderOf(items[0])});
    arguments.insert(arguments.begin(), {order, integer(given)});
  } else if (kind != Kind::Object && items.size() > kMaxPieceItems) {
    name = "new_from_pieces";
    arguments = {integer(static_cast<int64_t>(kind))};
    for (size_t first = 0; first < items.size(); first += kMaxPieceItems)
      arguments.push_back(service("new_list", items.drop_front(first).take_front(kMaxPieceItems),
                                  {Kind::List}, /*pure=*/true));
  }
  return service(name, arguments, {kind}, /*pure=*/true)->value;
}

Fact Emitter::container(Kind kind, Site site, Facts items, int32_t detail) {
  Node node{.kind = kind, .detail = detail, .site = site};
  if (decisions.isDynamic(site))
    node.value = allocate(kind, site, items, detail);
  else
    node.cell = newCell(items);
  return make(std::move(node));
}

static bool holds(Fact fact, const Cell *cell) {
  return fact->cell == cell || llvm::any_of(fact->cell ? fact->cell->items : fact->items,
                                            [&](Fact item) { return holds(item, cell); });
}

bool Emitter::canChange(Fact container, Fact stored) {
  keyOrder.noteChange(container);
  if (Cell *cell = container->cell; cell && !cell->copied && !cell->global &&
                                    regionOf(*cell) >= loopRegion &&
                                    !(stored && (isOversized(stored) || holds(stored, cell)))) {
    beforeChange(container);
    return true;
  }
  decisions.makeDynamic(container->site);
  return false;
}

} // namespace quench::evaluation
