// Writes an instance's state as bytes, and reads it back with all its sharing.
//
// The bytes are 64-bit words: kMagic, the model's state layout, the slots as one list, and a hash
// of all before it. A value is its kind and detail, then a number's bits or an object's number.
// Numbers count objects in the order in which they begin, and an object's contents follow its first
// mention.
#include "lib/Runtime/Instance.h"

namespace quench::runtime {
namespace {

constexpr int64_t kMagic = 0x3174617473686e71; // "qnhstat1"
/// Stands in for the kind of a stretch of memory that tensors view.
constexpr int32_t kMemory = -1;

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

/// Reads bytes whose hash has been checked. All that it makes belongs to `objects`.
class Reader {
public:
  Reader(Instance *instance, const char *next)
      : instance(instance), next(next), objects(newSequence(instance, QUENCH_LIST, nullptr, 0)) {}
  Reader(const Reader &) = delete;
  Reader &operator=(const Reader &) = delete;
  ~Reader() { release(instance, of(objects)); }

  int64_t word() {
    int64_t number = 0;
    __builtin_memcpy(&number, take(sizeof number), sizeof number);
    return number;
  }

  Value value() {
    if (instance->failed)
      return kNone;
    auto kind = static_cast<int32_t>(word()), detail = static_cast<int32_t>(word());
    int64_t number = word();
    if (kind != kMemory && kind < QUENCH_TENSOR)
      return {kind, detail, {number}};
    if (number == objects->length && append(instance, objects, kNone)) {
      Value made = of(contents(kind, detail));
      objects->items[number] = made;
    }
    return instance->failed ? kNone : objects->items[number];
  }

private:
  const char *take(size_t count) { return (next += count) - count; }

  Object *contents(int32_t kind, int32_t detail) {
    if (kind == QUENCH_TENSOR) {
      Value memory = value();
      if (instance->failed)
        return nullptr;
      char *data = asTensor(memory)->data + word();
      Dimension dimensions[QUENCH_MAX_RANK];
      size_t count = (detail >> 8) * sizeof(Dimension);
      __builtin_memcpy(dimensions, take(count), count);
      return newAlias(instance, asTensor(memory), data, detail, dimensions);
    }
    int64_t length = word();
    if (kind == QUENCH_STRING)
      return newString(instance, take(length), length);
    if (kind == kMemory) {
      Dimension all{length, 1};
      Tensor *memory = newTensor(instance, tensorDetail(QUENCH_U8, 1), &all);
      if (memory) {
        __builtin_memcpy(memory->data, take(length), length);
        device::filled(instance, memory);
      }
      return memory;
    }
    Sequence *sequence = newSequence(instance, kind, nullptr, 0);
    for (int64_t i = 0; i < length && !instance->failed; i += kind == QUENCH_DICT ? 2 : 1) {
      Value first = value();
      kind == QUENCH_DICT ? assign(instance, sequence, first, value())
                          : append(instance, sequence, first);
    }
    if (sequence)
      sequence->detail = detail;
    return sequence;
  }

  Instance *instance;
  const char *next;
  Sequence *objects;
};

} // namespace

Value saveState(Instance *instance) { return Writer(instance).write(); }

void loadState(Instance *instance, const char *bytes, int64_t count) {
  constexpr int64_t kWord = sizeof(int64_t);
  Reader reader(instance, bytes);
  if (count < kWord || reader.word() != kMagic) {
    instance->fail("this is not a saved state");
    return;
  }
  int64_t hash = hashOf(bytes, count - kWord);
  if (count < 3 * kWord || __builtin_memcmp(&hash, bytes + count - kWord, kWord) != 0) {
    instance->fail("the saved state is cut off or damaged");
    return;
  }
  if (reader.word() != quench_model.stateLayout) {
    instance->fail(
        "the state was saved from another model, or one compiled for other methods or types");
    return;
  }
  Value slots = reader.value();
  for (int64_t slot = 0; slot < quench_model.stateSlots && !instance->failed; ++slot) {
    release(instance, instance->state[slot]);
    instance->state[slot] = retain(asSequence(slots)->items[slot]);
  }
}

} // namespace quench::runtime
