// LibTorch's own reader does not take the OrderedDict that `state_dict()` gives.
#include "lib/Import/Weights/StateDict.h"

#include "lib/Formats/BadFile.h"
#include "lib/Formats/Records.h"
#include "lib/Formats/SavedStorage.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace quench {
namespace {

using Value = PickleValue;
/// By their keys.
using Storages = StringMap<Bytes>;

/// A tensor takes about 12 values, and one byte of a pickle can make a value.
constexpr size_t kMaxValues = 1 << 21, kMaxNameLength = 4096;

void require(bool condition) {
  if (!condition)
    throw BadFile(kCutOff);
}

[[noreturn]] void reject(const Twine &what) {
  throw BadFile("holds " + what + "; save only model.state_dict()");
}

bool isOrderedDict(const Value &value) {
  return value.kind == Value::Call && value.items[0]->text == "OrderedDict";
}

/// Rejects the value by the class or the function that has made it, or else as `what`.
[[noreturn]] void reject(const Value &value, const Twine &what) {
  if ((value.kind != Value::Call && value.kind != Value::Object) || isOrderedDict(value))
    reject(what);
  const Value &maker = *value.items[0];
  if (maker.kind == Value::Persistent) // With its source code.
    reject("a module");
  reject((value.kind == Value::Call ? "a value that is made by " : "an object of the class ") +
         maker.text);
}

Pickle takePickle(StringRef &file) try {
  return Pickle(file, kMaxValues);
} catch (const BadPickle &bad) {
  require(bad.cause != BadPickle::Damaged);
  if (bad.cause == BadPickle::TooManyValues)
    reject("more than " + Twine(kMaxValues) + " values");
  reject("more than dictionaries of tensors");
}

/// Takes the names of torch's storage classes.
DType dtypeOfStorage(StringRef name) {
  auto dtype = StringSwitch<std::optional<DType>>(name)
                   .Case("BoolStorage", QUENCH_B8)
                   .Case("ByteStorage", QUENCH_U8)
                   .Case("CharStorage", QUENCH_I8)
                   .Case("ShortStorage", QUENCH_I16)
                   .Case("IntStorage", QUENCH_I32)
                   .Case("LongStorage", QUENCH_I64)
                   .Case("HalfStorage", QUENCH_F16)
                   .Case("BFloat16Storage", QUENCH_BF16)
                   .Case("FloatStorage", QUENCH_F32)
                   .Case("DoubleStorage", QUENCH_F64)
                   .Case("ComplexFloatStorage", QUENCH_C64)
                   .Case("ComplexDoubleStorage", QUENCH_C128)
                   .Default(std::nullopt);
  if (!dtype)
    throw BadFile("holds a tensor in a " + name + ", whose dtype is not supported");
  return *dtype;
}

int64_t sizeOf(const Value *number) {
  require(number->kind == Value::Int && number->bits >= 0 && number->bits <= runtime::kMaxSize);
  return number->bits;
}

std::vector<int64_t> sizesOf(const Value *sequence) {
  require((sequence->kind == Value::Tuple || sequence->kind == Value::List) &&
          sequence->items.size() <= QUENCH_MAX_RANK);
  std::vector<int64_t> result;
  transform(sequence->items, std::back_inserter(result), sizeOf);
  return result;
}

/// The arguments start with the storage, the offset, the sizes and the strides.
Weight rebuildTensor(ArrayRef<Value *> in, const Storages &storages) {
  std::optional<SavedStorage> storage = in.size() < 4 ? std::nullopt : asSavedStorage(*in[0]);
  require(storage && storage->offset <= runtime::kMaxSize);
  if (in.size() > 6)
    throw BadFile("holds a tensor that is only marked as conjugated or negated; call "
                  "resolve_conj() and resolve_neg() on it");
  Weight weight{dtypeOfStorage(storage->className), storages.lookup(storage->key), sizesOf(in[2]),
                sizesOf(in[3]), storage->offset + sizeOf(in[1])};
  require(weight.liesWithinStorage());
  return weight;
}

/// Gives nothing unless the value is a call that makes a tensor, or a parameter of one.
std::optional<Weight> tensorOf(const Value &value, const Storages &storages, bool isInner = false) {
  if (value.kind != Value::Call)
    return std::nullopt;
  StringRef function = value.items[0]->text;
  ArrayRef<Value *> in = value.items[1]->items;
  // A tensor with Python attributes, such as a buffer, wraps the call that makes the plain one.
  if (function.starts_with("_rebuild_from_type") && in.size() == 4 && in[1]->text == "Tensor")
    std::tie(function, in) = std::pair(in[0]->text, ArrayRef(in[2]->items));
  if (function.starts_with("_rebuild_tensor"))
    return rebuildTensor(in, storages);
  bool isParameter = function.starts_with("_rebuild_parameter") || function == "Parameter";
  if (!isParameter || in.empty() || isInner)
    return std::nullopt;
  return tensorOf(*in[0], storages, /*isInner=*/true);
}

Weight weightOf(StringRef name, const Value &value, const Storages &storages) {
  StringRef bits(reinterpret_cast<const char *>(&value.bits), sizeof value.bits);
  switch (value.kind) {
  case Value::Bool:
    return Weight::dense(QUENCH_B8, {}, bits.take_front());
  case Value::Int:
    return Weight::dense(QUENCH_I64, {}, bits);
  case Value::Float:
    return Weight::dense(QUENCH_F64, {}, bits);
  case Value::LargeInt:
    throw BadFile("holds '" + name + "', which has more than 64 bits");
  default:
    if (std::optional<Weight> tensor = tensorOf(value, storages))
      return *tensor;
    reject(value, "'" + name + "', which is neither a tensor nor a number");
  }
}

/// Keys and values in turn. Python 2 passes an OrderedDict its pairs as an argument.
std::vector<Value *> itemsOf(const Value &table) {
  if (table.kind == Value::Dict)
    return table.items;
  if (table.kind == Value::Call && table.items[0]->text.starts_with("_rebuild_")) // One tensor.
    reject("no dictionary");
  if (!isOrderedDict(table))
    reject(table, "no dictionary");
  std::vector<Value *> items;
  for (const Value *pairs : ArrayRef(table.items[1]->items).take_front())
    for (const Value *pair : pairs->items) {
      require(pair->items.size() == 2);
      append_range(items, pair->items);
    }
  append_range(items, drop_begin(table.items, 2));
  return items;
}

/// Takes a pickle off the front of `file`. `allocate` gives the memory for each storage's key.
Weights takeWeights(StringRef &file, function_ref<Bytes(StringRef key, uint64_t bytes)> allocate) {
  Pickle pickle = takePickle(file);
  std::vector<Value *> items = itemsOf(pickle.root());
  Storages storages;
  for (const Value &value : pickle.values())
    if (std::optional<SavedStorage> saved = asSavedStorage(value);
        saved && !storages.contains(saved->key)) {
      require(saved->elements <= runtime::kMaxSize);
      int64_t width = runtime::elementBytes(dtypeOfStorage(saved->className));
      storages[saved->key] = allocate(saved->key, saved->elements * width);
    }

  Weights weights;
  for (size_t index = 0; index + 1 < items.size(); index += 2) {
    const Value &key = *items[index];
    if (key.kind != Value::String && key.kind != Value::Int)
      reject("a key that is neither a string nor an int");
    if (key.text.size() > kMaxNameLength)
      reject("a name of more than " + Twine(kMaxNameLength) + " bytes");
    std::string name = key.kind == Value::Int ? std::to_string(key.bits) : key.text.str();
    weights[name] = weightOf(name, *items[index + 1], storages);
  }
  return weights;
}

} // namespace

Weights readStateDict(StringRef file) {
  ZipReader zip(file);
  StringMap<ZipEntry> records;
  for (const ZipEntry &record : recordsOf(zip))
    records[record.name] = record;
  auto read = [&](const Twine &name) {
    auto found = records.find(name.str());
    require(found != records.end());
    return zip.read(found->second);
  };
  if (records.contains("byteorder") && viewOf(read("byteorder")) != "little")
    throw BadFile("was saved on a big-endian machine");

  Bytes pickle = read("data.pkl");
  StringRef rest = viewOf(pickle);
  return takeWeights(rest, [&](StringRef key, uint64_t size) {
    Bytes bytes = read("data/" + key);
    require(bytes->getBufferSize() == size);
    return bytes;
  });
}

Weights readEarlyStateDict(StringRef file) {
  for (int header = 0; header < 3; ++header)
    takePickle(file);
  Storages unread;
  uint64_t total = 0;
  Weights weights = takeWeights(file, [&](StringRef key, uint64_t size) {
    require(size <= file.size() && (total += size) <= file.size());
    return unread[key] = allocateBytes(size);
  });
  Pickle keys = takePickle(file);
  for (const Value *key : keys.root().items) {
    file = file.substr(sizeof(int64_t));
    Bytes bytes = unread.lookup(key->text);
    require(bytes && bytes->getBufferSize() <= file.size());
    copy(file.take_front(bytes->getBufferSize()), bytes->getBufferStart());
    file = file.drop_front(bytes->getBufferSize());
    unread.erase(key->text);
  }
  require(unread.empty());
  return weights;
}

} // namespace quench
