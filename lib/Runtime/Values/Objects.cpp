// Makes, compares and frees objects, and holds the state slots.
#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime {

Object *newObject(Instance *instance, uint64_t bytes, int32_t kind, int32_t detail) {
  void *memory = instance->heap.allocate(bytes);
  if (!memory) {
    instance->fail() << "out of memory: cannot allocate " << static_cast<int64_t>(bytes)
                     << " bytes";
    return nullptr;
  }
  return new (memory) Object{1, kind, detail};
}

/// Gives the successor, which is still to be released. Their chain may be too long for a recursion.
static Tensor *destroy(Instance *instance, Object *object) {
  Tensor *successor = nullptr;
  if (object->kind == QUENCH_TENSOR) {
    auto *tensor = static_cast<Tensor *>(object);
    successor = tensor->successor;
    if (tensor->owner)
      setOwner(instance, tensor, nullptr);
    if (tensor->mirror)
      device::forget(instance, tensor);
    if (tensor->done)
      tensor->done(tensor->context);
  } else if (object->kind != QUENCH_STRING) {
    auto *sequence = static_cast<Sequence *>(object);
    for (int64_t i = 0; i < sequence->length; ++i)
      release(instance, sequence->items[i]);
    instance->heap.free(sequence->items);
    instance->heap.free(sequence->buckets);
  }
  instance->heap.free(object);
  return successor;
}

void release(Instance *instance, Object *object) {
  while (object && object->references >= 0 && --object->references == 0)
    object = destroy(instance, object);
}

void release(Instance *instance, Value value) {
  if (isObject(value))
    release(instance, static_cast<Object *>(value.as.reference));
}

String *newString(Instance *instance, const char *text, int64_t length) {
  auto *string =
      static_cast<String *>(newObject(instance, sizeof(String) + length + 1, QUENCH_STRING));
  if (!string)
    return nullptr;
  string->length = length;
  if (text)
    __builtin_memcpy(string->bytes(), text, length);
  string->bytes()[length] = 0;
  return string;
}

bool reserve(Instance *instance, Sequence *sequence, int64_t capacity) {
  if (capacity <= sequence->capacity)
    return true;
  capacity = capacity > 2 * sequence->capacity ? capacity : 2 * sequence->capacity;
  auto *items = static_cast<Value *>(
      capacity > kMaxSize ? nullptr : instance->heap.allocate(capacity * sizeof(Value)));
  if (!items) {
    instance->failForMemory();
    return false;
  }
  for (int64_t i = 0; i < sequence->length; ++i)
    items[i] = sequence->items[i];
  instance->heap.free(sequence->items);
  sequence->items = items;
  sequence->capacity = capacity;
  return true;
}

bool append(Instance *instance, Sequence *sequence, Value item) {
  if (!reserve(instance, sequence, sequence->length + 1))
    return false;
  sequence->items[sequence->length++] = retain(item);
  return true;
}

Sequence *newSequence(Instance *instance, int32_t kind, const Value *items, int64_t count) {
  auto detail = static_cast<int32_t>(kind == QUENCH_TUPLE ? count : 0);
  auto *sequence = static_cast<Sequence *>(newObject(instance, sizeof(Sequence), kind, detail));
  if (!sequence)
    return nullptr;
  *sequence = Sequence{{1, kind, detail}};
  if (!reserve(instance, sequence, count)) {
    release(instance, sequence);
    return nullptr;
  }
  for (int64_t i = 0; i < count; ++i)
    append(instance, sequence, items[i]);
  return sequence;
}

static bool isNumber(Value value) {
  return value.kind >= QUENCH_BOOL && value.kind <= QUENCH_FLOAT;
}

static double realOf(Value value) {
  return value.kind == QUENCH_FLOAT ? value.as.real : static_cast<double>(value.as.integer);
}

static bool equalItems(Sequence *a, Sequence *b) {
  if (a->length != b->length)
    return false;
  for (int64_t i = 0; i < a->length; ++i) {
    const Value *other = a->kind == QUENCH_DICT ? lookUp(b, a->items[i++]) : &b->items[i];
    if (!other || !equal(a->items[i], *other))
      return false;
  }
  return true;
}

bool equal(Value a, Value b) {
  if (isNumber(a) && isNumber(b))
    return a.kind == QUENCH_FLOAT || b.kind == QUENCH_FLOAT ? realOf(a) == realOf(b)
                                                            : a.as.integer == b.as.integer;
  if (a.kind != b.kind || a.detail != b.detail)
    return false;
  switch (a.kind) {
  case QUENCH_STRING:
    return asString(a)->length == asString(b)->length &&
           __builtin_memcmp(asString(a)->bytes(), asString(b)->bytes(), asString(a)->length) == 0;
  case QUENCH_LIST:
  case QUENCH_TUPLE:
  case QUENCH_DICT:
  case QUENCH_COMPLEX:
    return equalItems(asSequence(a), asSequence(b));
  default:
    return !isObject(a) || a.as.reference == b.as.reference;
  }
}

extern "C" {

/// What rt.placeholder refers to. Any query of its sizes or length reads zero.
extern const struct Placeholder {
  Tensor tensor;
  Dimension dimensions[QUENCH_MAX_RANK];
} quench_rt_placeholder = {{{-1}}};

void quench_rt_retain(Instance *, Object *object) { retain(object); }
void quench_rt_release(Instance *instance, Object *object) { release(instance, object); }

// A QuenchValue arrives as its two words.
void quench_rt_retain_value(Instance *, int64_t tag, int64_t payload) {
  retain(Value{static_cast<int32_t>(tag), 0, {payload}});
}
void quench_rt_release_value(Instance *instance, int64_t tag, int64_t payload) {
  release(instance, Value{static_cast<int32_t>(tag), 0, {payload}});
}
}

QUENCH_SERVICE(equal) { return ofBool(equal(args[0], args[1])); }

QUENCH_SERVICE(identical) {
  return ofBool(
      args[0].kind == args[1].kind &&
      (isObject(args[0]) ? args[0].as.reference == args[1].as.reference : equal(args[0], args[1])));
}

QUENCH_SERVICE(get_state) { return retain(instance->state[args[0].as.integer]); }

QUENCH_SERVICE(set_state) {
  Value &slot = instance->state[args[0].as.integer], old = slot;
  slot = retain(args[1]);
  release(instance, old);
  return kNone;
}

} // namespace quench::runtime
