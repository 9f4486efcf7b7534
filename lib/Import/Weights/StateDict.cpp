// Reads the part of Python's pickle format that dictionaries of tensors need. LibTorch's own reader
// does not take the OrderedDict that `state_dict()` gives.
#include "lib/Import/Weights/Weights.h"

#include "lib/Formats/NumPy.h"

#include "llvm/ADT/StringSwitch.h"

#include <bit>
#include <deque>
#include <utility>

using namespace llvm;

namespace quench {
namespace {

/// A tensor takes about 12 objects, and one byte of a pickle can make an object.
constexpr size_t kMaxObjects = 1 << 21, kMaxNameLength = 4096;

struct Object {
  enum Kind { None, Bool, Int, LargeInt, Float, String, Global, Sequence, Dict, Storage, Tensor };

  Kind kind = None;
  int64_t bits = 0;
  StringRef text;
  std::vector<Object *> items; ///< For a dictionary, keys and values in turn.
  Weight weight;
};

void require(bool condition) {
  if (!condition)
    throw BadWeights{"is cut off or damaged"};
}

[[noreturn]] void reject(const Twine &what) {
  throw BadWeights{("holds " + what + "; save only model.state_dict()").str()};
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
    throw BadWeights{"holds a tensor in a " + name.str() + ", whose dtype is not supported"};
  return *dtype;
}

int64_t sizeOf(const Object *number) {
  require(number->kind == Object::Int && number->bits >= 0 && number->bits <= runtime::kMaxSize);
  return number->bits;
}

std::vector<int64_t> sizesOf(const Object *sequence) {
  require(sequence->kind == Object::Sequence && sequence->items.size() <= QUENCH_MAX_RANK);
  std::vector<int64_t> result;
  transform(sequence->items, std::back_inserter(result), sizeOf);
  return result;
}

/// The arguments start with the storage, the offset, the sizes and the strides.
Weight rebuildTensor(ArrayRef<Object *> in) {
  require(in.size() >= 4 && in[0]->kind == Object::Storage);
  if (in.size() > 6)
    throw BadWeights{"holds a tensor that is only marked as conjugated or negated; call "
                     "resolve_conj() and resolve_neg() on it"};
  const Weight &storage = in[0]->weight;
  Weight weight{storage.dtype, storage.storage, sizesOf(in[2]), sizesOf(in[3]),
                storage.offset + sizeOf(in[1])};
  require(weight.sizes.size() == weight.strides.size() && areValidSizes(weight.sizes));
  __int128 last = weight.offset;
  for (auto [size, stride] : zip(weight.sizes, weight.strides))
    last += __int128{size - 1} * stride;
  require(is_contained(weight.sizes, 0) ||
          last < weight.storage->getBufferSize() / runtime::elementBytes(weight.dtype));
  return weight;
}

class Unpickler {
public:
  Unpickler(StringRef &rest, function_ref<Bytes(StringRef, uint64_t)> allocate)
      : rest(rest), allocate(allocate) {}

  const Object &run() {
    for (char code = take(1)[0]; code != '.'; code = take(1)[0])
      step(code);
    return *pop();
  }

private:
  StringRef take(uint64_t count) {
    require(count <= rest.size());
    StringRef bytes = rest.take_front(count);
    rest = rest.drop_front(count);
    return bytes;
  }

  StringRef line() { return take(std::min(rest.find('\n'), rest.size()) + 1).drop_back(); }

  uint64_t natural(uint64_t bytes) {
    uint64_t value = 0;
    for (unsigned char byte : reverse(take(bytes)))
      value = value << 8 | byte;
    return value;
  }

  void pushSigned(uint64_t bytes) {
    uint64_t value = natural(bytes);
    push(bytes > sizeof value ? Object{Object::LargeInt}
                              : Object{Object::Int, SignExtend64(value, bytes * 8)});
  }

  /// Protocol 1 spells bools as 00 and 01, and Python 2 any number of more than 32 bits in digits.
  void pushDigits(StringRef digits) {
    digits.consume_back("L");
    Object number{digits == "00" || digits == "01" ? Object::Bool : Object::Int};
    push(digits.getAsInteger(10, number.bits) ? Object{Object::LargeInt} : number);
  }

  void push(Object object) {
    if (objects.size() == kMaxObjects)
      reject("more than " + Twine(kMaxObjects) + " values");
    stack.push_back(&objects.emplace_back(std::move(object)));
  }

  std::vector<Object *> popAll(size_t count) {
    require(count <= stack.size());
    std::vector<Object *> items(stack.end() - static_cast<ptrdiff_t>(count), stack.end());
    stack.resize(stack.size() - count);
    return items;
  }

  Object *pop() { return popAll(1)[0]; }

  std::vector<Object *> popToMark() {
    require(!marks.empty());
    return popAll(stack.size() - marks.pop_back_val());
  }

  Object *top() {
    require(!stack.empty());
    return stack.back();
  }

  void append(const std::vector<Object *> &items) { append_range(top()->items, items); }

  void recall(uint64_t key) {
    require(memo.contains(key));
    stack.push_back(memo[key]);
  }

  /// The parts are "storage", the class, the key, the device and the number of elements. Up to
  /// PyTorch 0.4, a sixth gives a key, an offset and a size if only a range of that is meant.
  void pushStorage(ArrayRef<Object *> parts) {
    if (parts.size() < 5 || parts[0]->text != "storage" || !allocate)
      reject("a module");
    DType dtype = dtypeOfStorage(parts[1]->text);
    Bytes &bytes = storages[parts[2]->text];
    if (!bytes)
      bytes = allocate(parts[2]->text, sizeOf(parts[4]) * runtime::elementBytes(dtype));
    int64_t offset =
        parts.size() > 5 && parts[5]->items.size() == 3 ? sizeOf(parts[5]->items[1]) : 0;
    push({.kind = Object::Storage, .weight = {.dtype = dtype, .storage = bytes, .offset = offset}});
  }

  /// Python 2 passes the pairs as an argument. They are taken away, so that none is copied twice.
  void pushOrderedDict(Object *pairs) {
    push({Object::Dict});
    if (!pairs)
      return;
    for (const Object *pair : std::exchange(pairs->items, {})) {
      require(pair->items.size() == 2);
      append(pair->items);
    }
  }

  void call(StringRef function, ArrayRef<Object *> in) {
    // A tensor with Python attributes, such as a buffer, wraps the call that makes the plain one.
    if (function.starts_with("_rebuild_from_type") && in.size() == 4 && in[1]->text == "Tensor")
      std::tie(function, in) = std::pair(in[0]->text, ArrayRef(in[2]->items));
    if (function.starts_with("_rebuild_tensor"))
      push({.kind = Object::Tensor, .weight = rebuildTensor(in)});
    else if ((function.starts_with("_rebuild_parameter") || function == "Parameter") && !in.empty())
      stack.push_back(in[0]);
    else if (function == "OrderedDict" && in.size() <= 1)
      pushOrderedDict(in.empty() ? nullptr : in[0]);
    else
      reject("a value that is made by " + function);
  }

  void step(char code) {
    switch (code) {
    case '\x80': // PROTO
      return void(take(1));
    case '\x95': // FRAME
      return void(take(8));
    case '(':
      return marks.push_back(stack.size());
    case 'N':
      return push({});
    case '\x88':
    case '\x89':
      return push({Object::Bool, code == '\x88'});
    case 'K':
    case 'M':
      return push({Object::Int, static_cast<int64_t>(natural(code == 'K' ? 1 : 2))});
    case 'J':
      return pushSigned(4);
    case '\x8a': // LONG1
      return pushSigned(natural(1));
    case 'I':
    case 'L':
      return pushDigits(line());
    case 'G':
      return push({Object::Float, static_cast<int64_t>(byteswap(natural(8)))});
    case 'X':
    case 'T':
      return push({.kind = Object::String, .text = take(natural(4))});
    case 'U':
    case '\x8c':
      return push({.kind = Object::String, .text = take(natural(1))});
    case 'c': // A module's name, and one within it.
      line();
      return push({.kind = Object::Global, .text = line()});
    case '\x93':
      return push({.kind = Object::Global, .text = popAll(2)[1]->text});
    case '}':
      return push({Object::Dict});
    case ']':
    case ')':
      return push({Object::Sequence});
    case '\x85':
    case '\x86':
    case '\x87':
      return push({.kind = Object::Sequence, .items = popAll(code - '\x84')});
    case 't':
      return push({.kind = Object::Sequence, .items = popToMark()});
    case 'a':
    case 's':
      return append(popAll(code == 'a' ? 1 : 2));
    case 'e':
    case 'u':
      return append(popToMark());
    case 'q':
    case 'r':
      return void(memo[natural(code == 'q' ? 1 : 4)] = top());
    case '\x94': // MEMOIZE
      return void(memo.emplace(memo.size(), top()));
    case 'h':
    case 'j':
      return recall(natural(code == 'h' ? 1 : 4));
    case 'Q':
      return pushStorage(pop()->items);
    case 'R': {
      std::vector<Object *> parts = popAll(2);
      return call(parts[0]->text, parts[1]->items);
    }
    case 'b': // Sets attributes, such as a state dict's _metadata.
      return void(pop());
    case '\x81': // NEWOBJ
      reject("an object of the class " + popAll(2)[0]->text);
    default:
      reject("more than dictionaries of tensors");
    }
  }

  StringRef &rest;
  function_ref<Bytes(StringRef, uint64_t)> allocate;
  std::deque<Object> objects;
  std::vector<Object *> stack;
  SmallVector<size_t> marks;
  std::map<uint64_t, Object *> memo;
  StringMap<Bytes> storages;
};

Weight weightOf(StringRef name, const Object &value) {
  StringRef bits(reinterpret_cast<const char *>(&value.bits), sizeof value.bits);
  switch (value.kind) {
  case Object::Tensor:
    return value.weight;
  case Object::Bool:
    return Weight::dense(QUENCH_B8, {}, bits.take_front());
  case Object::Int:
    return Weight::dense(QUENCH_I64, {}, bits);
  case Object::Float:
    return Weight::dense(QUENCH_F64, {}, bits);
  case Object::LargeInt:
    throw BadWeights{"holds '" + name.str() + "', which has more than 64 bits"};
  default:
    reject("'" + name + "', which is neither a tensor nor a number");
  }
}

} // namespace

Weights unpickleWeights(StringRef &file, function_ref<Bytes(StringRef, uint64_t)> storage) {
  Unpickler unpickler(file, storage);
  const Object &table = unpickler.run();
  if (table.kind != Object::Dict)
    reject("no dictionary");
  Weights weights;
  for (size_t index = 0; index + 1 < table.items.size(); index += 2) {
    const Object &key = *table.items[index];
    if (key.kind != Object::String && key.kind != Object::Int)
      reject("a key that is neither a string nor an int");
    if (key.text.size() > kMaxNameLength)
      reject("a name of more than " + Twine(kMaxNameLength) + " bytes");
    std::string name = key.kind == Object::Int ? std::to_string(key.bits) : key.text.str();
    weights[name] = weightOf(name, *table.items[index + 1]);
  }
  return weights;
}

std::vector<StringRef> unpickleStrings(StringRef &file) {
  Unpickler unpickler(file, nullptr);
  std::vector<StringRef> strings;
  for (const Object *item : unpickler.run().items)
    strings.push_back(item->text);
  return strings;
}

} // namespace quench
