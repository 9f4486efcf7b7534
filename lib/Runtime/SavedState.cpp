// Writes an instance's state as bytes, and reads it back with all its sharing.
//
// The bytes are 64-bit words: kMagic, the model's state layout, the slots as one list, and a hash
// of all before it. A value is its kind and detail, then a number's bits or an object's number.
// Numbers count objects in the order in which they begin, and an object's contents follow its first
// mention.
#include "lib/Runtime/Instance.h"
#include "lib/Runtime/StateForms.h"

namespace quench::runtime {
namespace {

constexpr int64_t kMagic = 0x3174617473686e71; // "qnhstat1"
/// Stands in for the kind of a stretch of memory that tensors view.
constexpr int32_t kMemory = -1;
constexpr int64_t kDeepest = 100;
constexpr const char *kDamaged = "the saved state is cut off or damaged";

int64_t hashOf(const char *bytes, size_t count) {
  uint64_t hash = 0xcbf29ce484222325; // FNV-1a
  for (size_t i = 0; i < count; ++i)
    hash = (hash ^ static_cast<unsigned char>(bytes[i])) * 0x100000001b3;
  return static_cast<int64_t>(hash);
}

class Writer {
public:
  explicit Writer(Instance *instance)
      : instance(instance), bytes(instance), numbers(newDictionary(instance, nullptr, 0)) {}
  Writer(const Writer &) = delete;
  Writer &operator=(const Writer &) = delete;
  ~Writer() { release(instance, of(numbers)); }

  Value write() {
    word(kMagic);
    word(quench_model.stateLayout);
    Sequence slots{{-1, QUENCH_LIST}, instance->state, quench_model.stateSlots};
    value(of(&slots));
    word(hashOf(bytes.data(), bytes.size()));
    return bytes.toString();
  }

private:
  void word(int64_t number) { bytes.add(reinterpret_cast<char *>(&number), sizeof number); }

  /// Writes the header, and returns whether the contents must follow.
  bool begin(int32_t kind, int32_t detail, const char *identity) {
    if (instance->failed)
      return false;
    Value key = ofInt(reinterpret_cast<intptr_t>(identity)), *known = lookUp(numbers, key);
    int64_t number = known ? known->as.integer : numbers->length / 2;
    word(kind);
    word(detail);
    word(number);
    return !known && assign(instance, numbers, key, ofInt(number));
  }

  void tensor(Tensor *tensor) {
    Tensor *owner = ownerOf(tensor);
    Span span(owner);
    if (begin(kMemory, 0, reinterpret_cast<char *>(owner) + 1)) {
      word(span.end - span.begin);
      if (char *data = device::readable(instance, owner); !instance->failed)
        bytes.add(data + span.begin, span.end - span.begin);
    }
    word(tensor->data - owner->data - span.begin);
    bytes.add(reinterpret_cast<char *>(tensor->dimensions()), tensor->rank() * sizeof(Dimension));
  }

  void value(Value value) {
    if (!isObject(value)) {
      word(value.kind);
      word(value.detail);
      return word(value.as.integer);
    }
    if (!begin(value.kind, value.detail, static_cast<char *>(value.as.reference)))
      return;
    if (value.kind == QUENCH_TENSOR)
      return tensor(asTensor(value));
    if (value.kind == QUENCH_STRING) {
      word(asString(value)->length);
      bytes.add(asString(value)->bytes(), asString(value)->length);
      return;
    }
    word(asSequence(value)->length);
    for (int64_t i = 0; i < asSequence(value)->length; ++i)
      this->value(asSequence(value)->items[i]);
  }

  Instance *instance;
  Text bytes;
  Sequence *numbers;
};

/// Whether the elements lie within so many bytes, if the first is at this offset.
bool liesWithin(const Dimension *dimensions, int32_t detail, int64_t offset, int64_t bytes) {
  int64_t width = elementBytes(detail & 0xff), count = 1, begin = offset, end = offset;
  bool overflows = __builtin_add_overflow(end, width, &end);
  for (int32_t d = 0; d < detail >> 8; ++d) {
    auto [size, stride] = dimensions[d];
    int64_t reach = 0, &side = stride < 0 ? begin : end;
    overflows |= __builtin_mul_overflow(count, size, &count) ||
                 __builtin_mul_overflow((size - 1) * width, stride, &reach) ||
                 __builtin_add_overflow(side, reach, &side);
  }
  return !overflows && count <= kMaxSize && begin >= 0 && end <= bytes;
}

/// Makes well-formed values of any bytes, or fails. All that it makes belongs to `objects`.
class Reader {
public:
  Reader(Instance *instance, const char *next, int64_t left)
      : instance(instance), next(next), left(left),
        objects(newSequence(instance, QUENCH_LIST, nullptr, 0)),
        heights(newSequence(instance, QUENCH_LIST, nullptr, 0)) {}
  Reader(const Reader &) = delete;
  Reader &operator=(const Reader &) = delete;
  ~Reader() {
    release(instance, of(objects));
    release(instance, of(heights));
  }

  bool require(bool holds) {
    if (!holds && !instance->failed)
      instance->fail(kDamaged);
    return !instance->failed;
  }

  int64_t word() {
    int64_t number = 0;
    if (const char *bytes = take(sizeof number))
      __builtin_memcpy(&number, bytes, sizeof number);
    return number;
  }

  /// Gives the state's slots, which are all that is left.
  const Value *slots() {
    int64_t height = 0;
    Value list = value(0, height);
    require(left == 0 && list.kind == QUENCH_LIST &&
            asSequence(list)->length == quench_model.stateSlots);
    return instance->failed ? nullptr : asSequence(list)->items;
  }

private:
  const char *take(int64_t count) {
    if (!require(count >= 0 && count <= left))
      return nullptr;
    left -= count;
    return (next += count) - count;
  }

  /// Raises `height` to how deeply the value nests, which a later mention can add to as well.
  Value value(int64_t depth, int64_t &height, bool isMemory = false) {
    int64_t kind = word(), detail = word(), number = word();
    bool isKnown = isMemory ? kind == kMemory : kind >= QUENCH_NONE && kind <= QUENCH_COMPLEX;
    if (!require(isKnown && detail == static_cast<int32_t>(detail) && depth <= kDeepest))
      return kNone;
    Value header{static_cast<int32_t>(kind), static_cast<int32_t>(detail), {number}};
    if (!isMemory && !isObject(header))
      return header;
    if (number == objects->length && append(instance, objects, kNone) &&
        append(instance, heights, ofInt(0))) {
      int64_t below = 0;
      Value made = of(contents(header, depth + 1, below));
      objects->items[number] = made;
      heights->items[number] = ofInt(isMemory ? kMemory : below + 1);
    }
    if (!require(number >= 0 && number < objects->length))
      return kNone;
    int64_t own = heights->items[number].as.integer;
    height = own > height ? own : height;
    Value found = objects->items[number];
    return require(isMemory ? own == kMemory : found.kind == kind && own > 0 && own <= kDeepest)
               ? found
               : kNone;
  }

  Object *contents(Value header, int64_t depth, int64_t &height) {
    if (header.kind == QUENCH_TENSOR)
      return tensor(header.detail, depth);
    int64_t length = word();
    if (header.kind != QUENCH_STRING && header.kind != kMemory)
      return sequence(header, length, depth, height);
    const char *bytes = take(length);
    if (!bytes)
      return nullptr;
    if (header.kind == QUENCH_STRING)
      return newString(instance, bytes, length);
    Dimension all{length, 1};
    Tensor *memory = newTensor(instance, tensorDetail(QUENCH_U8, 1), &all);
    if (memory) {
      __builtin_memcpy(memory->data, bytes, length);
      device::filled(instance, memory);
    }
    return memory;
  }

  Tensor *tensor(int32_t detail, int64_t depth) {
    int64_t height = 0;
    Tensor *memory = asTensor(value(depth, height, /*isMemory=*/true));
    int64_t offset = word();
    if (!require(detail >= 0 && detail >> 8 <= QUENCH_MAX_RANK && elementBytes(detail & 0xff)))
      return nullptr;
    Dimension dimensions[QUENCH_MAX_RANK];
    bool isEmpty = false;
    for (int32_t d = 0; d < detail >> 8; ++d) {
      dimensions[d] = {word(), word()};
      require(dimensions[d].size >= 0 && dimensions[d].size <= kMaxSize);
      isEmpty |= dimensions[d].size == 0;
    }
    if (instance->failed ||
        !require(isEmpty || liesWithin(dimensions, detail, offset, memory->dimensions()->size)))
      return nullptr;
    return newAlias(instance, memory, memory->data + (isEmpty ? 0 : offset), detail, dimensions);
  }

  Sequence *sequence(Value header, int64_t length, int64_t depth, int64_t &height) {
    bool isDictionary = header.kind == QUENCH_DICT, isComplex = header.kind == QUENCH_COMPLEX;
    if (!require(length >= 0 && !(isDictionary && length % 2) && !(isComplex && length != 2)))
      return nullptr;
    Sequence *made = newSequence(instance, header.kind, nullptr, 0);
    for (int64_t i = 0; i < length && !instance->failed; i += isDictionary ? 2 : 1) {
      Value item = value(depth, height);
      if (!isDictionary && require(!isComplex || item.kind == QUENCH_FLOAT))
        append(instance, made, item);
      else if (require(item.kind <= QUENCH_STRING || item.kind == QUENCH_COMPLEX))
        assign(instance, made, item, value(depth, height));
    }
    if (made)
      made->detail = header.detail;
    return made;
  }

  Instance *instance;
  const char *next;
  int64_t left;
  Sequence *objects;
  Sequence *heights; ///< For each object; 0 while it is being read, and kMemory for memory.
};

} // namespace

Value saveState(Instance *instance) { return Writer(instance).write(); }

void loadState(Instance *instance, const char *bytes, int64_t count) {
  constexpr int64_t kWord = sizeof(int64_t);
  if (count < kWord || __builtin_memcmp(&kMagic, bytes, kWord) != 0) {
    instance->fail("this is not a saved state");
    return;
  }
  int64_t hash = hashOf(bytes, count - kWord);
  Reader reader(instance, bytes + kWord, count - 2 * kWord);
  if (!reader.require(count >= 3 * kWord &&
                      __builtin_memcmp(&hash, bytes + count - kWord, kWord) == 0))
    return;
  if (reader.word() != quench_model.stateLayout) {
    instance->fail(
        "the state was saved from another model, or one compiled for other methods or types");
    return;
  }
  const Value *slots = reader.slots();
  if (!instance->failed && !fitsStateForms(instance, slots) && !instance->failed)
    instance->fail("the saved state holds a value of a type that this model never stores");
  for (int64_t slot = 0; slot < quench_model.stateSlots && !instance->failed; ++slot) {
    release(instance, instance->state[slot]);
    instance->state[slot] = retain(slots[slot]);
  }
}

} // namespace quench::runtime
