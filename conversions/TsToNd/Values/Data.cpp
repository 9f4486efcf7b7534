#include "conversions/TsToNd/Values/Data.h"

#include "dialects/rt/IR/Services.h"

#include "mlir/IR/AsmState.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/LEB128.h"

using namespace mlir;

namespace quench::evaluation {
namespace {

/// Fewer values than this are cheap as code, and later passes can see through that.
constexpr int64_t kMinDataValues = 32;
/// A lighter saved container stays a constant to the evaluator. A value weighs 1, and a part more,
/// as it would take a state slot of its own.
constexpr int64_t kMinTableWeight = 4096, kPartWeight = 8;
constexpr int kMaxDataDepth = 32;

/// Writes what lib/Runtime/Values/Data.cpp reads.
class DataWriter {
public:
  void add(Kind kind) {
    bytes += static_cast<char>(kind);
    ++count;
  }
  /// The number is a container's count of items.
  void add(Kind kind, int64_t number) {
    add(kind);
    uint8_t digits[10];
    bytes.append(digits, digits + llvm::encodeSLEB128(number, digits));
  }
  void addReal(double real) {
    add(Kind::Float);
    bytes.append(reinterpret_cast<const char *>(&real), sizeof real);
  }
  void addText(StringRef text) {
    add(Kind::Str);
    runtime::String header{{-1, QUENCH_STRING, 0}, std::ssize(text)};
    bytes.resize(llvm::alignTo(bytes.size(), alignof(runtime::String)));
    bytes.append(reinterpret_cast<const char *>(&header), sizeof header);
    bytes.append(text).push_back('\0');
  }

  Value emit(Emitter &e) {
    Value box =
        e.builder.create<rt::BoxOp>(e.builder.create<rt::StringOp>(bytes), QUENCH_STRING, 0);
    auto call = e.builder.create<rt::CallOp>(box.getType(), rt::kNewData, box, /*pure=*/true);
    return e.builder.create<rt::UnboxOp>(e.builder.getType<rt::ObjectType>(), call.getResult());
  }

  int64_t count = 0;

private:
  std::string bytes;
};

//===-- Tables --------------------------------------------------------------------------------===//

class TableFinder {
public:
  explicit TableFinder(ModuleOp module) : symbols(module) {
    module.walk([&](Operation *op) {
      for (NamedAttribute attribute : op->getAttrs())
        countUses(attribute.getValue());
    });
  }

  void mark(ts::GlobalOp global) {
    weight = 0;
    parts.clear();
    if (isPartOfTable(global) || !holdsData(global, 0) || weight < kMinTableWeight)
      return;
    global->setAttr(ts::kTableAttribute, UnitAttr::get(global.getContext()));
    for (ts::GlobalOp part : parts)
      part->setAttr(ts::kPartAttribute, UnitAttr::get(global.getContext()));
  }

private:
  /// MLIR's own walk would visit a tuple that occurs twice only once.
  void countUses(Attribute value) {
    if (auto symbol = dyn_cast<FlatSymbolRefAttr>(value))
      ++uses[symbol];
    else
      value.walkImmediateSubElements([&](Attribute item) { countUses(item); }, [](Type) {});
  }

  bool holdsData(ts::GlobalOp global, int depth) {
    return !isa<ts::ObjectType>(global.getType()) && areData(global.getItems(), depth);
  }

  bool areData(ArrayAttr items, int depth) {
    return depth < kMaxDataDepth &&
           llvm::all_of(
               items,
               [&](Attribute item) {
                 ++weight;
                 if (auto tuple = dyn_cast<ts::TupleAttr>(item))
                   return areData(tuple.getItems(), depth + 1);
                 auto symbol = dyn_cast<FlatSymbolRefAttr>(item);
                 if (!symbol)
                   return isa<UnitAttr, IntegerAttr, FloatAttr, StringAttr, DenseF64ArrayAttr>(
                       item);
                 weight += kPartWeight;
                 parts.push_back(symbols.lookup<ts::GlobalOp>(symbol.getAttr()));
                 return uses.lookup(symbol) == 1 && holdsData(parts.back(), depth + 1);
               });
  }

  SymbolTable symbols;
  DenseMap<Attribute, int64_t> uses;
  int64_t weight = 0;
  SmallVector<ts::GlobalOp> parts;
};

/// Each function gives the form of what it has written. Parts at like places share a site.
class TableWriter : public DataWriter {
public:
  explicit TableWriter(Evaluator &e) : e(e) {}

  Form addContainer(ts::GlobalOp global, Site site) {
    ArrayAttr items = global.getItems();
    bool isList = isa<ts::ListType>(global.getType());
    int64_t length = std::ssize(items);
    add(isList ? Kind::List : Kind::Dict, length);
    Contents contents{.length = isList ? Range{length, length} : Range{0, length / 2}};
    for (auto [index, item] : llvm::enumerate(items)) {
      Form &form = isList || index % 2 ? contents.elements : contents.keys;
      form = e.decisions.join(form, addItem(item, site));
    }
    e.decisions.widen(site, contents);
    return {.kind = isList ? Kind::List : Kind::Dict, .site = site};
  }

  bool hasParts = false;

private:
  Form addNumber(Kind kind, int64_t number) {
    add(kind, number);
    return {kind};
  }

  Form addItem(Attribute item, Site holder) {
    return TypeSwitch<Attribute, Form>(item)
        .Case([&](BoolAttr truth) { return addNumber(Kind::Bool, truth.getValue()); })
        .Case([&](IntegerAttr whole) { return addNumber(Kind::Int, whole.getInt()); })
        .Case([&](FloatAttr real) {
          addReal(real.getValueAsDouble());
          return Form{Kind::Float};
        })
        .Case([&](StringAttr text) {
          addText(text);
          return Form{Kind::Str};
        })
        .Case([&](DenseF64ArrayAttr complex) {
          add(Kind::Complex, 2);
          addReal(complex[0]);
          addReal(complex[1]);
          return Form{.kind = Kind::Complex, .items = {{Kind::Float}, {Kind::Float}}};
        })
        .Case([&](ts::TupleAttr tuple) {
          Form form{Kind::Tuple, static_cast<int32_t>(tuple.getItems().size())};
          add(Kind::Tuple, form.detail);
          for (Attribute each : tuple.getItems())
            form.items.push_back(
                addItem(each, Decisions::child(holder, nullptr, std::ssize(form.items))));
          return form;
        })
        .Case([&](FlatSymbolRefAttr symbol) {
          hasParts = true;
          auto part = e.model.lookUp<ts::GlobalOp>(symbol.getValue());
          return addContainer(part, Decisions::child(holder, part.getType().getAsOpaquePointer()));
        })
        .Default([&](Attribute) {
          add(Kind::None);
          return Form{Kind::None};
        });
  }

  Evaluator &e;
};

//===-- Facts ---------------------------------------------------------------------------------===//

/// Stops, and gives false, at the first item that cannot be data.
bool addFacts(DataWriter &writer, Emitter &e, Kind kind, Facts items, int depth) {
  writer.add(kind, std::ssize(items));
  return depth < kMaxDataDepth &&
         llvm::all_of(
             items,
             [&](Fact item) {
               if (item->cell)
                 return !item->cell->global && !item->is(Kind::Object) &&
                        addFacts(writer, e, item->kind, item->cell->items, depth + 1);
               if (isCompound(item->kind))
                 return addFacts(writer, e, item->kind, item->items, depth + 1);
               // The order of a dictionary argument's keys is not constant.
               if ((item->kind > Kind::Float && !item->is(Kind::Str)) || !e.isConstant(item) ||
                   item->site)
                 return false;
               if (item->is(Kind::Str))
                 writer.addText(item->text);
               else if (item->is(Kind::Float))
                 writer.addReal(item->real);
               else if (item->is(Kind::None))
                 writer.add(Kind::None);
               else
                 writer.add(item->kind, item->is(Kind::Bool) ? item->truth : *e.constantOf(item));
               return true;
             });
}

/// Gives whether the value is constant numbers of one kind, in lists of these lengths.
bool flatten(Evaluator &e, Fact value, ArrayRef<int64_t> sizes, std::vector<Fact> &numbers) {
  if (sizes.empty()) {
    numbers.push_back(value);
    return value->kind == numbers.front()->kind && e.isConstant(value);
  }
  return value->is(Kind::List) && value->cell && std::ssize(value->cell->items) == sizes[0] &&
         llvm::all_of(value->cell->items,
                      [&](Fact item) { return flatten(e, item, sizes.drop_front(), numbers); });
}

template <typename Element>
AsmResourceBlob blobOf(Facts numbers, function_ref<Element(Fact)> element) {
  return HeapAsmResourceBlob::allocateAndCopyInferAlign<Element>(
      llvm::map_to_vector(numbers, element));
}

} // namespace

void markTables(ModuleOp module) {
  TableFinder finder(module);
  auto globals = llvm::to_vector(module.getOps<ts::GlobalOp>());
  for (ts::GlobalOp global : llvm::reverse(globals)) // What holds another comes after it.
    finder.mark(global);
}

bool isTable(ts::GlobalOp global) { return global->hasAttr(ts::kTableAttribute); }

bool isPartOfTable(ts::GlobalOp global) { return global->hasAttr(ts::kPartAttribute); }

void noteTable(Evaluator &e, ts::GlobalOp table, Site site) {
  TableWriter(e).addContainer(table, site);
}

Value newTable(Evaluator &e, ts::GlobalOp table, Site site) {
  TableWriter writer(e);
  writer.addContainer(table, site);
  if (writer.hasParts) // A saved state counts a change of a part as one of the table.
    e.decisions.makeDynamic(site);
  return writer.emit(e);
}

Value newData(Emitter &e, Kind kind, Facts items) {
  DataWriter writer;
  if (!e.hasRuntime || kind == Kind::Object || !addFacts(writer, e, kind, items, 0) ||
      writer.count < kMinDataValues)
    return nullptr;
  return writer.emit(e);
}

void shareData(Value container) {
  auto call = container.getDefiningOp<rt::UnboxOp>().getBox().getDefiningOp<rt::CallOp>();
  if (call && call.getService() == rt::kNewData)
    call.setService(rt::kConstantData);
}

Fact tensorOfConstants(Evaluator &e, Fact lists) {
  SmallVector<int64_t> sizes;
  Fact first = lists;
  for (; first->cell && !first->cell->items.empty(); first = first->cell->items[0])
    sizes.push_back(std::ssize(first->cell->items));
  std::vector<Fact> numbers;
  if (first->kind < Kind::Bool || first->kind > Kind::Float || sizes.size() > QUENCH_MAX_RANK ||
      !flatten(e, lists, sizes, numbers) || std::ssize(numbers) < kMinDataValues)
    return nullptr;

  DType dtype = first->is(Kind::Bool) ? QUENCH_B8 : first->is(Kind::Int) ? QUENCH_I64 : QUENCH_F32;
  AsmResourceBlob blob =
      dtype == QUENCH_B8 ? blobOf<uint8_t>(numbers, [](Fact x) { return x->truth; })
      : dtype == QUENCH_I64
          ? blobOf<int64_t>(numbers, [&](Fact x) { return *e.constantOf(x); })
          : blobOf<float>(numbers, [](Fact x) { return static_cast<float>(x->real); });
  nd::TensorType type = e.shaped(dtype, {std::ssize(numbers)}).first;
  // MLIR makes equal names unique by counting up from 1.
  std::string name = "literal" + std::to_string(e.here());
  auto elements = DenseResourceElementsAttr::get(
      RankedTensorType::get(type.getShape(), type.getElementType()), name, std::move(blob));
  AffineExpr place = e.builder.getAffineConstantExpr(0);
  for (auto [dimension, size] : llvm::enumerate(sizes))
    place = place * size + e.builder.getAffineDimExpr(dimension);
  Polynomials shape(sizes.begin(), sizes.end());
  return e.tensor(e.builder.create<nd::ViewOp>(e.shaped(dtype, shape).first,
                                               e.builder.create<nd::ConstantOp>(type, elements),
                                               AffineMap::get(sizes.size(), 0, place), ValueRange(),
                                               ValueRange()),
                  shape);
}

} // namespace quench::evaluation
