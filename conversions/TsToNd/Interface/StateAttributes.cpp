#include "conversions/TsToNd/Interface/StateAttributes.h"

#include "conversions/TsToNd/Interface/StateRecords.h"
#include "conversions/TsToNd/Values/Data.h"
#include "conversions/TsToNd/Values/Encoded.h"
#include "dialects/rt/IR/State.h"
#include "dialects/ts/Ts.h"
#include "lib/Abi/StateDescription.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/xxhash.h"

#include <bit>
#include <fmt/format.h>

using namespace mlir;

namespace quench::evaluation {
namespace {

namespace row = runtime::description;

/// A longer container of plain values can be compared only by its name, which keeps a vocabulary
/// out of the description.
constexpr size_t kMaxPlainItems = 64;

/// Of a weight that a compilation holds only in case a loaded state views it.
constexpr int64_t kMaxStorableElements = 1 << 14;

/// Guesses the names of the attributes of which some method stores a view, as in
/// `self.hidden = self.start.expand(batch, -1)`.
DenseSet<Attribute> storedAttributes(ModuleOp source) {
  DenseSet<Attribute> names;
  SetVector<Value> values;
  source.walk([&](ts::SetAttrOp assignment) { values.insert(assignment.getValue()); });
  for (size_t next = 0; next < values.size(); ++next) {
    Operation *origin = values[next].getDefiningOp();
    if (auto read = dyn_cast_if_present<ts::GetAttrOp>(origin))
      names.insert(read.getNameAttr());
    else if (isa_and_present<ts::IfOp>(origin))
      for (Region &arm : origin->getRegions())
        values.insert(
            arm.front().back().getOperand(cast<OpResult>(values[next]).getResultNumber()));
    else if (origin)
      values.insert_range(origin->getOperands().take_front(
          isa<ts::BuildOp>(origin) ? origin->getNumOperands() : 1));
  }
  return names;
}

/// Whether the value holds nothing that has an identity.
bool isPlain(Attribute value) {
  if (auto tuple = dyn_cast<ts::TupleAttr>(value))
    return llvm::all_of(tuple.getItems(), isPlain);
  return !isa<ts::TensorAttr, FlatSymbolRefAttr, DictionaryAttr>(value);
}

/// Each scripting of a class numbers it anew.
std::string unmangled(StringRef name) {
  SmallVector<StringRef> parts;
  name.split(parts, '.');
  llvm::erase_if(parts, [](StringRef part) { return part.starts_with("___torch_mangle_"); });
  return llvm::join(parts, ".");
}

std::string keyOf(Attribute key, size_t position) {
  if (auto text = dyn_cast<StringAttr>(key))
    return fmt::format("{:?}", text.str());
  auto whole = dyn_cast<IntegerAttr>(key);
  return whole ? std::to_string(whole.getInt()) : fmt::format("#{}", position);
}

int64_t hashOf(StringRef text) { return static_cast<int64_t>(llvm::xxh3_64bits(text)); }

class Describer {
public:
  Describer(ModuleOp source, const Model &model, Decisions &decisions, ModuleOp output)
      : source(source), model(model), decisions(decisions), records(decisions, model),
        fieldRows(model.declarations().size()) {
    source.walk([&](Operation *op) {
      if (auto assignment = dyn_cast<ts::SetAttrOp>(op))
        assigned.insert(assignment.getNameAttr());
      else if (auto type = dyn_cast<ts::ClassOp>(op); type && type.getFieldTypes())
        built.insert(type); // The caller can make one.
      else if (isa<ts::BuildOp>(op) && isa<ts::ObjectType>(op->getResult(0).getType()))
        built.insert(model.classOf(op->getResult(0).getType()));
    });
    output.walk([&](nd::ConstantOp constant) { used.insert(constant.getElements()); });
    if (!decisions.slots().empty())
      findStorable();
  }

  void describe(ModuleOp output) {
    int64_t root = records.begin(row::kRow, 0, row::Root::Count);
    if (ts::GlobalOp self = model.root())
      addObject(self, "", /*isPinned=*/true);
    addUnnamed();
    records.set(root, row::Root::Fingerprint, fingerprint());
    addClasses();
    SmallVector<Attribute> elements;
    SmallVector<int64_t> storages, warnings;
    for (auto &[storage, views] : viewsByStorage) {
      storages.push_back(addRegions(std::ssize(storages), views));
      elements.push_back(storage);
    }
    for (auto [key, slot] : decisions.slots())
      if (key.second == Decisions::kWarning)
        warnings.push_back(slot);
    auto setRow = [&](size_t part, ArrayRef<int64_t> operands) {
      records.set(root, part, records.add(row::kRow, 0, operands));
    };
    setRow(row::Root::Attributes, llvm::to_vector(llvm::make_second_range(attributes)));
    setRow(row::Root::Named, llvm::to_vector(llvm::make_second_range(named)));
    setRow(row::Root::Storages, storages);
    setRow(row::Root::Warnings, warnings);
    setRow(row::Root::Fields, fieldRows);
    records.set(root, row::Root::Slots, records.size());

    Builder b(output);
    output->setAttr(rt::kStateDescriptionAttribute, b.getStringAttr(records.bytes()));
    output->setAttr(rt::kStoragesAttribute, b.getArrayAttr(elements));
    output->setAttr(rt::kStorableAttribute, b.getArrayAttr(storable));
  }

private:
  /// A saved tensor, and the bytes of its storage that its elements lie among.
  struct View {
    int64_t record, begin, end;
    std::string path;
    ts::TensorAttr tensor;
  };

  ElementsAttr storageOf(ts::TensorAttr tensor) const {
    return model.lookUp<ts::StorageOp>(tensor.getStorage().getValue()).getElements();
  }

  void findStorable() {
    DenseSet<Attribute> names = storedAttributes(source);
    for (ts::GlobalOp global : source.getOps<ts::GlobalOp>()) {
      if (!isa<ts::ObjectType>(global.getType()))
        continue;
      for (auto [name, value] :
           llvm::zip(model.classOf(global.getType()).getFields(), global.getItems()))
        if (auto tensor = dyn_cast<ts::TensorAttr>(value);
            tensor && names.contains(name) &&
            storageOf(tensor).getNumElements() <= kMaxStorableElements)
          storable.push_back(storageOf(tensor));
    }
    used.insert_range(storable);
  }

  int64_t slotOf(Decisions::SlotKey key) const {
    const auto *found = decisions.slots().find(key);
    return found == decisions.slots().end() ? row::kNoSlot : found->second;
  }

  int64_t formOf(Decisions::SlotKey key) {
    return slotOf(key) == row::kNoSlot ? 0 : records.formOfSlot(key);
  }

  int64_t addNamed(int64_t kind, int64_t detail, const std::string &path,
                   SmallVector<int64_t> operands) {
    operands.insert(operands.begin(), records.text(path));
    return named[path] = records.add(kind, detail, operands);
  }

  int64_t addNode(Attribute value, const std::string &path) {
    auto number = [&](int64_t kind, int64_t bits) { return records.add(kind, 0, bits); };
    auto real = [&](double each) { return number(QUENCH_FLOAT, std::bit_cast<int64_t>(each)); };
    return TypeSwitch<Attribute, int64_t>(value)
        .Case([&](UnitAttr) { return number(QUENCH_NONE, 0); })
        .Case([&](BoolAttr truth) { return number(QUENCH_BOOL, truth.getValue()); })
        .Case([&](IntegerAttr whole) { return number(QUENCH_INT, whole.getInt()); })
        .Case([&](FloatAttr each) { return real(each.getValueAsDouble()); })
        .Case([&](DenseF64ArrayAttr parts) {
          return records.add(QUENCH_COMPLEX, 0, {real(parts[0]), real(parts[1])});
        })
        .Case([&](StringAttr text) { return number(QUENCH_STRING, records.text(text)); })
        .Case([&](ts::DeviceAttr device) {
          return records.add(QUENCH_DEVICE, device.getNumber(), int64_t{0});
        })
        .Case([&](ts::TensorAttr tensor) { return addTensor(tensor, path); })
        .Case([&](ts::TupleAttr tuple) {
          SmallVector<int64_t> items = addItems(tuple.getItems(), path);
          return records.add(QUENCH_TUPLE, std::ssize(items), items);
        })
        .Case([&](DictionaryAttr parts) {
          return records.add(QUENCH_TUPLE, detailOfEncoding(parts.begin()->getName()),
                             addItems(cast<ArrayAttr>(parts.begin()->getValue()), path));
        })
        .Case([&](FlatSymbolRefAttr symbol) {
          auto global = model.lookUp<ts::GlobalOp>(symbol.getValue());
          return isa<ts::ObjectType>(global.getType()) ? addObject(global, path, false)
                                                       : addContainer(global, path);
        })
        .Default([&](Attribute) { return addNamed(row::kOpaque, 0, path, {}); });
  }

  SmallVector<int64_t> addItems(ArrayAttr items, const std::string &path, bool hasKeys = false) {
    SmallVector<int64_t> nodes;
    for (auto [index, item] : llvm::enumerate(items)) {
      std::string key = !hasKeys    ? std::to_string(index)
                        : index % 2 ? keyOf(items[index - 1], index / 2)
                                    : fmt::format("key #{}", index / 2);
      nodes.push_back(addNode(item, fmt::format("{}[{}]", path, key)));
    }
    return nodes;
  }

  int64_t addTensor(ts::TensorAttr tensor, const std::string &path) {
    ElementsAttr elements = storageOf(tensor);
    DType dtype = dtypeOf(elements.getElementType());
    ArrayRef<int64_t> sizes = tensor.getSizes();
    int32_t detail = runtime::tensorDetail(dtype, std::ssize(sizes));
    bool isEmpty = llvm::is_contained(sizes, 0);
    viewed.insert(elements);
    if (!isEmpty && !used.contains(elements))
      return addNamed(QUENCH_TENSOR, detail, path, {0});
    int64_t width = runtime::elementBytes(dtype), begin = tensor.getOffset() * width;
    SmallVector<int64_t> operands{0, begin};
    int64_t end = begin + width;
    for (auto [size, stride] : llvm::zip(sizes, tensor.getStrides().asArrayRef())) {
      operands.append({size, stride});
      end += isEmpty ? 0 : (size - 1) * stride * width;
    }
    int64_t record = addNamed(QUENCH_TENSOR, detail, path, operands);
    if (!isEmpty)
      viewsByStorage[elements].push_back({record, begin, end, path, tensor});
    return record;
  }

  int64_t addContainer(ts::GlobalOp global, const std::string &path) {
    // One that holds itself gets a second name, which ends the walk.
    if (auto [known, isNew] = nodes.try_emplace(global, 0); !isNew)
      return known->second ? known->second : addNamed(row::kOpaque, 0, path, {});
    Decisions::SlotKey key{global, Decisions::kWholeContainer};
    ArrayAttr items = global.getItems();
    bool isDictionary = isa<ts::DictType>(global.getType());
    bool hasItems =
        !isTable(global) && (items.size() <= kMaxPlainItems || !llvm::all_of(items, isPlain));
    SmallVector<int64_t> operands{slotOf(key), formOf(key),
                                  decisions.isDynamic(Decisions::child(Decisions::kRoot, global)),
                                  hasItems};
    if (hasItems)
      operands.append(addItems(items, path, isDictionary));
    int64_t record = addNamed(isDictionary ? QUENCH_DICT : QUENCH_LIST, 0, path, operands);
    return nodes[global] = record;
  }

  bool isEnum(ts::GlobalOp global) const {
    ts::ClassOp type = model.classOf(global.getType());
    return type.getMethods().empty() &&
           llvm::equal(type.getFields().getAsValueRange<StringAttr>(),
                       ArrayRef<StringRef>{"name", "value"}) &&
           isa<StringAttr>(global.getItems()[0]);
  }

  int64_t addObject(ts::GlobalOp global, const std::string &path, bool isPinned) {
    if (int64_t known = nodes.lookup(global))
      return known;
    ts::ClassOp type = model.classOf(global.getType());
    if (isEnum(global))
      return nodes[global] = addNamed(QUENCH_MODULE, model.numberOf(global),
                                      fmt::format("enum {}.{}", unmangled(type.getName()),
                                                  cast<StringAttr>(global.getItems()[0]).str()),
                                      {});
    std::map<StringRef, int64_t> fields;
    for (auto [index, name] : llvm::enumerate(type.getFields().getAsRange<StringAttr>()))
      if (assigned.contains(name) || !isPlain(global.getItems()[index]))
        fields[name] = static_cast<int64_t>(index);
    int64_t record = addNamed(QUENCH_MODULE, model.numberOf(global), path,
                              SmallVector<int64_t>(isPinned ? 0 : fields.size()));
    nodes[global] = record;
    if (isPinned)
      pinned.insert(global);
    int64_t fieldRow = records.begin(row::kRow, 0, type.getFields().size());
    fieldRows[model.numberOf(global)] = fieldRow;
    for (size_t operand = row::SavedObject::Attributes; auto [name, index] : fields) {
      std::string inner = path.empty() ? name.str() : path + "." + name.str();
      Attribute value = global.getItems()[index];
      if (isPinned && !assigned.contains(type.getFields()[index]) && addSubmodule(value, inner))
        continue;
      int64_t attribute = addAttribute(inner, {global, index}, addNode(value, inner), isPinned);
      records.set(fieldRow, index, attribute);
      if (!isPinned)
        records.set(record, operand++, attribute);
    }
    return record;
  }

  /// Gives whether the value is an object that stays in the model.
  bool addSubmodule(Attribute value, const std::string &path) {
    auto symbol = dyn_cast<FlatSymbolRefAttr>(value);
    auto global = symbol ? model.lookUp<ts::GlobalOp>(symbol.getValue()) : nullptr;
    if (!global || !isa<ts::ObjectType>(global.getType()))
      return false;
    addObject(global, path, /*isPinned=*/true);
    return pinned.contains(global);
  }

  int64_t addAttribute(const std::string &path, Decisions::SlotKey key, int64_t initial,
                       bool isPinned) {
    bool isField = key.second != Decisions::kWholeContainer;
    return attributes[path] = records.add(row::kRow, 0,
                                          {records.text(path), isField ? slotOf(key) : row::kNoSlot,
                                           isField ? formOf(key) : 0, initial,
                                           decisions.constantsRead.contains(key), isPinned});
  }

  /// The constants of the code and the defaults of parameters can be changed in place too.
  void addUnnamed() {
    int64_t count = 0;
    auto nextPath = [&] { return fmt::format("{}constant {}>", row::kUnnamed, count++); };
    // What holds another comes after it.
    auto globals = llvm::to_vector(source.getOps<ts::GlobalOp>());
    for (ts::GlobalOp global : llvm::reverse(globals)) {
      if (nodes.contains(global) || isPartOfTable(global))
        continue;
      if (isa<ts::ObjectType>(global.getType())) {
        addObject(global, isEnum(global) ? "" : nextPath(), /*isPinned=*/true);
        continue;
      }
      std::string path = nextPath();
      addAttribute(path, {global, Decisions::kWholeContainer}, addContainer(global, path), true);
    }
    for (ts::StorageOp storage : source.getOps<ts::StorageOp>()) {
      ElementsAttr elements = storage.getElements();
      if (viewed.contains(elements))
        continue;
      Builder b(source);
      std::string path = nextPath();
      auto all = ts::TensorAttr::get(b.getContext(), FlatSymbolRefAttr::get(storage), 0,
                                     b.getDenseI64ArrayAttr(elements.getNumElements()),
                                     b.getDenseI64ArrayAttr(1), /*requiresGrad=*/false, /*twin=*/0);
      records.set(addAttribute(path, {storage, Decisions::kWholeContainer}, addTensor(all, path),
                               /*isPinned=*/true),
                  row::Attribute::IsRead, used.contains(elements));
    }
  }

  void addClasses() {
    for (ts::ClassOp type : built) {
      std::string name =
          fmt::format("{}({})", unmangled(type.getName()),
                      llvm::join(type.getFields().getAsValueRange<StringAttr>(), ", "));
      while (named.contains(name))
        name += "'";
      addNamed(QUENCH_OBJECT, model.numberOf(type), name, {});
    }
  }

  int64_t fingerprint() const {
    std::string all;
    for (const auto &[path, record] : llvm::concat<const Entry>(attributes, named))
      all += path + '\0';
    return hashOf(all);
  }

  int64_t addRegions(int64_t storage, MutableArrayRef<View> views) {
    llvm::stable_sort(views, [](const View &a, const View &b) { return a.begin < b.begin; });
    SmallVector<int64_t> regions;
    for (size_t first = 0, next = 0; first < views.size(); first = next) {
      int64_t begin = views[first].begin, end = views[first].end;
      SmallVector<int64_t> tensors;
      std::string layout;
      for (; next < views.size() && views[next].begin < end; ++next) {
        const View &view = views[next];
        end = std::max(end, view.end);
        tensors.push_back(view.record);
        llvm::raw_string_ostream(layout)
            << view.path << ' ' << view.begin - begin << ' ' << view.end - begin
            << view.tensor.getSizes() << view.tensor.getStrides();
      }
      SmallVector<int64_t> operands{begin, end, tensors.size() == views.size(), hashOf(layout)};
      operands.append(tensors);
      regions.push_back(records.add(row::kRow, storage, operands));
      for (int64_t tensor : tensors)
        records.set(tensor, row::SavedTensor::Region, regions.back());
    }
    return records.add(row::kRow, storage, regions);
  }

  ModuleOp source;
  const Model &model;
  Decisions &decisions;
  StateRecords records;
  std::vector<int64_t> fieldRows;

  /// What any method of the model assigns or makes, whether or not it is compiled.
  DenseSet<Attribute> assigned;
  SetVector<ts::ClassOp> built;
  DenseSet<Attribute> used, viewed; ///< Storages: by the compiled code, and by a tensor's node.

  SmallVector<Attribute> storable;

  using Entry = std::pair<const std::string, int64_t>;
  std::map<std::string, int64_t> attributes, named;
  DenseMap<Operation *, int64_t> nodes;
  DenseSet<Operation *> pinned;
  llvm::MapVector<Attribute, std::vector<View>> viewsByStorage;
};

} // namespace

void describeAttributes(ModuleOp source, const Model &model, Decisions &decisions,
                        ModuleOp output) {
  Describer(source, model, decisions, output).describe(output);
}

} // namespace quench::evaluation
