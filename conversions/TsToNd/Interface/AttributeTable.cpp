#include "conversions/TsToNd/Interface/AttributeTable.h"

#include "dialects/ts/Options.h"
#include "dialects/ts/Ts.h"
#include "lib/Abi/AttributeTable.h"
#include "lib/Support/DType.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/LEB128.h"

#include <bit>

using namespace mlir;

namespace quench::evaluation {
namespace {

namespace table = runtime::table;

/// The methods have a module's larger tensors folded or packed, and a second copy would double the
/// output.
constexpr int64_t kMaxUnaskedElements = 1024;

class TableWriter {
public:
  TableWriter(ModuleOp source, const Model &model) : source(source), model(model) {}

  llvm::Error keep(StringRef path) {
    Attribute value = source->getAttr(ts::kRootAttribute);
    for (StringRef name : llvm::split(path, '.'))
      value = fieldOf(value, name);
    if (!value)
      return llvm::createStringError("the model has no attribute '" + path + "'");
    keep(value);
    return llvm::Error::success();
  }

  /// Such an object can be a result, which must be whole.
  void keepPlainObjects() {
    for (ts::GlobalOp global : source.getOps<ts::GlobalOp>())
      if (isa<ts::ObjectType>(global.getType()) && !ts::isModule(model.classOf(global.getType())))
        keep(FlatSymbolRefAttr::get(global));
  }

  std::string write() {
    bytes.resize((table::Parts::Count + model.declarations().size()) * sizeof(int64_t));
    begin(table::Parts::Root);
    value(source->hasAttr(ts::kRootAttribute) ? source->getAttr(ts::kRootAttribute)
                                              : UnitAttr::get(source.getContext()));
    begin(table::Parts::ExtraFiles);
    texts(ts::itemsOf(source->getAttr(ts::kExtraFilesAttribute)));
    for (auto [index, declaration] : llvm::enumerate(model.declarations())) {
      begin(table::Parts::Count + index);
      if (auto type = dyn_cast<ts::ClassOp>(declaration))
        entry(type);
      else
        entry(cast<ts::GlobalOp>(declaration));
    }
    return std::move(bytes);
  }

private:
  ts::GlobalOp globalOf(Attribute value) const {
    auto symbol = dyn_cast_if_present<FlatSymbolRefAttr>(value);
    return symbol ? model.lookUp<ts::GlobalOp>(symbol.getValue()) : nullptr;
  }

  Attribute fieldOf(Attribute value, StringRef name) const {
    if (ts::GlobalOp object = globalOf(value); object && isa<ts::ObjectType>(object.getType()))
      for (auto [field, item] :
           llvm::zip(model.classOf(object.getType()).getFields(), object.getItems()))
        if (cast<StringAttr>(field) == name)
          return item;
    return nullptr;
  }

  void keep(Attribute value) {
    if (!isa<ts::TensorAttr, ts::TupleAttr, FlatSymbolRefAttr>(value) || !kept.insert(value).second)
      return;
    if (auto tuple = dyn_cast<ts::TupleAttr>(value); tuple || globalOf(value))
      for (Attribute item : tuple ? tuple.getItems() : globalOf(value).getItems())
        keep(item);
  }

  void begin(size_t index) {
    llvm::support::endian::write64le(&bytes[index * sizeof(int64_t)], bytes.size());
  }

  static uint64_t zigzag(int64_t whole) {
    return static_cast<uint64_t>(whole) << 1 ^ static_cast<uint64_t>(whole >> 63);
  }

  void numbers(ArrayRef<int64_t> all) {
    llvm::raw_string_ostream stream(bytes);
    for (int64_t whole : all)
      llvm::encodeULEB128(zigzag(whole), stream);
  }

  void text(StringRef letters) {
    numbers(std::ssize(letters));
    bytes += letters;
  }

  void texts(ArrayRef<Attribute> all) {
    numbers(std::ssize(all));
    for (Attribute each : all)
      text(cast<StringAttr>(each));
  }

  /// The length has a fixed width, so that a tensor inside knows where it will lie.
  void valueAsText(Attribute attribute) {
    constexpr unsigned kWidth = 6;
    size_t start = bytes.size();
    bytes.resize(start + kWidth);
    value(attribute);
    llvm::encodeULEB128(zigzag(static_cast<int64_t>(bytes.size() - start - kWidth)),
                        reinterpret_cast<uint8_t *>(&bytes[start]), kWidth);
  }

  void values(ArrayAttr all) {
    numbers(std::ssize(all));
    for (Attribute each : all)
      value(each);
  }

  void value(Attribute attribute) {
    auto real = [&](double each) { numbers({QUENCH_FLOAT, std::bit_cast<int64_t>(each)}); };
    TypeSwitch<Attribute>(attribute)
        .Case([&](UnitAttr) { numbers({QUENCH_NONE, 0}); })
        .Case([&](BoolAttr truth) { numbers({QUENCH_BOOL, truth.getValue()}); })
        .Case([&](IntegerAttr whole) { numbers({QUENCH_INT, whole.getInt()}); })
        .Case([&](FloatAttr each) { real(each.getValueAsDouble()); })
        .Case([&](DenseF64ArrayAttr parts) {
          numbers({QUENCH_COMPLEX, 2});
          llvm::for_each(parts.asArrayRef(), real);
        })
        .Case([&](StringAttr string) {
          numbers({QUENCH_STRING});
          text(string);
        })
        .Case([&](ts::DeviceAttr device) { numbers({QUENCH_DEVICE, device.getNumber()}); })
        .Case([&](ts::TensorAttr saved) { tensor(saved); })
        .Case([&](ts::TupleAttr tuple) {
          numbers({QUENCH_TUPLE});
          values(tuple.getItems());
        })
        .Case([&](FlatSymbolRefAttr symbol) {
          ts::GlobalOp global = globalOf(symbol);
          numbers({isa<ts::ListType>(global.getType())   ? QUENCH_LIST
                   : isa<ts::DictType>(global.getType()) ? QUENCH_DICT
                                                         : QUENCH_MODULE,
                   model.numberOf(global)});
        })
        .Default([&](Attribute) { numbers({QUENCH_DEFAULT, false}); });
  }

  void tensor(ts::TensorAttr saved) {
    ArrayRef<int64_t> sizes = saved.getSizes(), strides = saved.getStrides();
    auto storage = dyn_cast<DenseResourceElementsAttr>(
        model.lookUp<ts::StorageOp>(saved.getStorage().getValue()).getElements());
    uint64_t count = 1;
    for (int64_t size : sizes)
      count = llvm::SaturatingMultiply<uint64_t>(count, size);
    // One that `expand` has made may have far more elements than the archive.
    if (!storage || (count > kMaxUnaskedElements &&
                     (!kept.contains(saved) || count > storage.getData().size())))
      return numbers({QUENCH_DEFAULT, storage && !kept.contains(saved)});
    DType dtype = dtypeOf(storage.getElementType());
    numbers({QUENCH_TENSOR, runtime::tensorDetail(dtype, std::ssize(sizes))});
    numbers(sizes);
    bytes.resize(llvm::alignTo(bytes.size(), table::kAlignment));
    int64_t width = runtime::elementBytes(dtype);
    for (uint64_t element = 0; element < count; ++element) {
      int64_t offset = saved.getOffset(), rest = static_cast<int64_t>(element);
      for (size_t d = sizes.size(); d-- > 0; rest /= sizes[d])
        offset += rest % sizes[d] * strides[d];
      bytes.append(storage.getData().data() + offset * width, width);
    }
  }

  void entry(ts::GlobalOp global) {
    if (!isa<ts::ObjectType>(global.getType()))
      return values(global.getItems());
    numbers(model.numberOf(model.classOf(global.getType())));
    for (Attribute item : global.getItems())
      valueAsText(item);
  }

  void entry(ts::ClassOp type) {
    numbers(ts::isModule(type));
    text(type.getName());
    texts(type.getFields().getValue());
    DictionaryAttr all = type.getConstantsAttr();
    ArrayRef<NamedAttribute> constants = all ? all.getValue() : ArrayRef<NamedAttribute>();
    numbers(std::ssize(constants));
    for (NamedAttribute constant : constants) {
      text(constant.getName());
      valueAsText(constant.getValue());
    }
  }

  ModuleOp source;
  const Model &model;
  DenseSet<Attribute> kept;
  std::string bytes;
};

} // namespace

llvm::Expected<ElementsAttr> tableOfAttributes(ModuleOp source, const Model &model) {
  TableWriter writer(source, model);
  for (Attribute path : ts::itemsOf(source->getAttr(ts::kKeptAttributesAttribute)))
    if (llvm::Error error = writer.keep(cast<StringAttr>(path).getValue()))
      return error;
  writer.keepPlainObjects();
  std::string bytes = writer.write();
  auto type = RankedTensorType::get(std::ssize(bytes), elementType(source.getContext(), QUENCH_U8));
  return DenseResourceElementsAttr::get(
      type, "attributes",
      HeapAsmResourceBlob::allocateAndCopyInferAlign(ArrayRef(bytes.data(), bytes.size())));
}

} // namespace quench::evaluation
