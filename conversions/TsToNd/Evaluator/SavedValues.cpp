// Evaluates constants and fields. What was saved with the model is a constant until something
// changes it, and from then on lives in a state slot.
#include "conversions/TsToNd/Values/Data.h"
#include "conversions/TsToNd/Values/Encoded.h"
#include "conversions/TsToNd/Values/Handles.h"
#include "dialects/autograd/IR/Autograd.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace quench::evaluation {

static Site siteOf(Decisions &decisions, Operation *global) {
  return decisions.child(Decisions::kRoot, global);
}

static Kind kindOf(ts::GlobalOp global) {
  return isa<ts::ListType>(global.getType()) ? Kind::List : Kind::Dict;
}

static std::vector<Fact> constants(Evaluator &evaluator, ArrayAttr attributes) {
  std::vector<Fact> facts;
  for (Attribute attribute : attributes)
    facts.push_back(evaluator.constant(attribute));
  return facts;
}

Fact Evaluator::constant(Attribute attribute) {
  return TypeSwitch<Attribute, Fact>(attribute)
      .Case([&](UnitAttr) { return none(); })
      .Case([&](BoolAttr truth) { return boolean(truth.getValue()); })
      .Case([&](IntegerAttr whole) { return integer(whole.getInt()); })
      .Case([&](FloatAttr number) { return real(number.getValueAsDouble()); })
      .Case([&](DenseF64ArrayAttr parts) {
        return make({.kind = Kind::Complex, .items = {real(parts[0]), real(parts[1])}});
      })
      .Case([&](StringAttr string) { return literal(string); })
      .Case([&](ts::DeviceAttr device) { return make({Kind::Device, device.getNumber()}); })
      .Case([&](ts::TensorAttr saved) { return savedTensor(saved); })
      .Case([&](ts::TupleAttr saved) { return tuple(constants(*this, saved.getItems())); })
      .Case([&](DictionaryAttr parts) {
        return encoded(*this, parts.begin()->getName(),
                       constants(*this, cast<ArrayAttr>(parts.begin()->getValue())));
      })
      .Case([&](ArrayAttr items) { return list(constants(*this, items)); })
      .Case([&](FlatSymbolRefAttr name) {
        return saved(model.lookUp<ts::GlobalOp>(name.getValue()));
      })
      .Default([&](Attribute other) {
        auto opaque = dyn_cast<ts::OpaqueAttr>(other);
        refuse((opaque ? opaque.getDescription() : "this constant") + " is not supported");
        return make({Kind::Unknown});
      });
}

Fact Evaluator::savedTensor(ts::TensorAttr attribute) {
  if (Fact handle = savedHandles.lookup(attribute))
    return handle;
  auto saved = model.lookUp<ts::StorageOp>(attribute.getStorage().getValue());
  ElementsAttr elements = saved.getElements();
  DType dtype = dtypeOf(elements.getElementType());
  Value storage =
      builder.create<nd::ConstantOp>(shaped(dtype, {elements.getNumElements()}).first, elements);

  AffineExpr place = builder.getAffineConstantExpr(attribute.getOffset());
  for (auto [dimension, stride] : llvm::enumerate(attribute.getStrides().asArrayRef()))
    place = place + builder.getAffineDimExpr(dimension) * stride;
  Polynomials sizes(attribute.getSizes().asArrayRef());
  Fact view = tensor(builder.create<nd::ViewOp>(shaped(dtype, sizes).first, storage,
                                                AffineMap::get(sizes.size(), 0, place),
                                                ValueRange(), ValueRange()),
                     sizes);
  view->isSole = false;
  if (attribute.getRequiresGrad())
    view->value.getDefiningOp()->setAttr(autograd::kParameter,
                                         builder.getI64IntegerAttr(attribute.getTwin()));
  // Only the initialiser gives such a tensor its handle, which the methods take from the state.
  bool isChanged = holdsChangedTensor(decisions, attribute);
  if (isChanged && !initialized && !decisions.isStale())
    return view;
  view = withSite(*this, view, siteOf(attribute));
  return isChanged && initialized ? savedHandles[attribute] = view : view;
}

Fact Evaluator::saved(ts::GlobalOp global) {
  if (isa<ts::ObjectType>(global.getType()))
    return make({Kind::Module, model.numberOf(global)});
  decisions.constantsRead.insert({global, Decisions::kWholeContainer});
  Node node{.kind = kindOf(global), .site = siteOf(decisions, global)};
  if (!isTable(global) && holdsChangedTensor(decisions, global.getItems()))
    decisions.makeDynamic(node.site);
  // Otherwise the first read of each table would end an evaluation.
  if (isTable(global) && !decisions.slots().contains({global, Decisions::kWholeContainer}))
    noteTable(*this, global, node.site);
  if (decisions.isDynamic(node.site) || isTable(global)) {
    node.value = savedContainer(global);
  } else {
    node.cell = newCell(constants(*this, global.getItems()));
    node.cell->global = global;
  }
  return make(std::move(node));
}

Value Evaluator::savedContainer(Operation *global) {
  return builder.create<rt::UnboxOp>(builder.getType<rt::ObjectType>(),
                                     readSlot({global, Decisions::kWholeContainer}));
}

Value Evaluator::readSlot(Decisions::SlotKey key) {
  int64_t slot = decisions.addSlot(key);
  if (initialized)
    initializeSlot(key);
  return builder.create<rt::GetStateOp>(slot);
}

void Evaluator::initializeSlot(Decisions::SlotKey key) {
  if (key.second == Decisions::kWarning || !initialized->insert(key).second)
    return;
  auto global = cast<ts::GlobalOp>(key.first);
  if (key.second == Decisions::kWholeContainer) {
    Site site = siteOf(decisions, global);
    Value value = isTable(global)
                      ? newTable(*this, global, site)
                      : allocate(kindOf(global), site, constants(*this, global.getItems()), 0);
    builder.create<rt::SetStateOp>(decisions.addSlot(key),
                                   box(make({.kind = kindOf(global), .value = value})));
    return;
  }
  StringRef name = fieldName(model.numberOf(model.classOf(global.getType())), key.second);
  setField(saved(global), name, constant(global.getItems()[key.second]));
}

void Evaluator::initializeState() {
  initialized.emplace();
  // Filling one slot may ask for more.
  for (size_t next = 0; next < decisions.slots().size(); ++next)
    initializeSlot(decisions.slots().begin()[static_cast<ptrdiff_t>(next)].first);
}

StringRef Evaluator::fieldName(int32_t classNumber, size_t index) {
  return cast<StringAttr>(model.classAt(classNumber).getFields()[index]);
}

ts::ClassOp Evaluator::classOf(Kind kind, int32_t detail) {
  if (kind == Kind::Module)
    return model.classOf(model.global(detail).getType());
  return kind == Kind::Object ? model.classAt(detail) : nullptr;
}

static std::optional<int64_t> fieldIndex(ts::ClassOp type, StringRef name) {
  if (type)
    for (auto [index, field] : llvm::enumerate(type.getFields().getAsValueRange<StringAttr>()))
      if (field == name)
        return index;
  return std::nullopt;
}

static Form fieldForm(Decisions &decisions, Site site, StringRef name) {
  const std::map<std::string, Form> &named = decisions.read(site).named;
  auto found = named.find(name.str());
  return found == named.end() ? Form{Kind::Undefined} : found->second;
}

Fact Evaluator::getField(Fact object, StringRef name) {
  std::optional<int64_t> index = fieldIndex(classOf(object->kind, object->detail), name);
  if (!index)
    return refuse("this value has no attribute " + name);
  if (object->cell)
    return object->cell->items[*index];
  if (object->is(Kind::Object))
    return service("get_item", {object, integer(*index)}, fieldForm(decisions, object->site, name),
                   /*pure=*/true);
  ts::GlobalOp global = model.global(object->detail);
  if (!decisions.slots().contains({global, *index})) {
    if (holdsChangedTensor(decisions, global.getItems()[*index]))
      decisions.addSlot({global, *index}); // The next evaluation reads it from there.
    decisions.constantsRead.insert({global, *index});
    return constant(global.getItems()[*index]);
  }
  return unbox(readSlot({global, *index}), fieldForm(decisions, siteOf(decisions, global), name));
}

Fact Evaluator::submodule(Fact container, Fact key) {
  if (!container->is(Kind::Module))
    return refuse("this value is no ModuleList or ModuleDict");
  std::function<Fact(ArrayRef<Attribute>)> among = [&](ArrayRef<Attribute> fields) {
    if (fields.empty())
      return raise("",
                   service("format", {text("the container has no module {}"), key}, {Kind::Str}));
    StringRef name = cast<StringAttr>(fields.consume_front());
    Fact member = getField(container, name);
    int64_t number = 0;
    if (!member->is(Kind::Module) || (key->is(Kind::Int) && name.getAsInteger(10, number)))
      return among(fields);
    return branch(
        equals(*this, key, key->is(Kind::Int) ? integer(number) : text(name)),
        [&] { return member; }, [&] { return among(fields); });
  };
  return among(classOf(container->kind, container->detail).getFields().getValue());
}

Fact Evaluator::setField(Fact object, StringRef name, Fact value) {
  std::optional<int64_t> index = fieldIndex(classOf(object->kind, object->detail), name);
  if (!index)
    return refuse("this value has no attribute " + name);
  Contents contents{.named = {{name.str(), formOf(value)}}};
  if (object->is(Kind::Module)) {
    ts::GlobalOp global = model.global(object->detail);
    decisions.widen(siteOf(decisions, global), contents);
    builder.create<rt::SetStateOp>(decisions.addSlot({global, *index}), box(value));
  } else if (canChange(object, value)) {
    object->cell->items[*index] = value;
  } else if (!object->cell) {
    decisions.widen(object->site, contents);
    service("set_item", {object, integer(*index), value});
  }
  return none();
}

} // namespace quench::evaluation
