// Services on lists, tuples and the fields of objects.
#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime {

/// The item that Python's `index` names, or null after failing the instance.
static Value *itemAt(Instance *instance, Value container, Value index, const char *complaint) {
  Sequence *sequence = asSequence(container);
  int64_t place = index.as.integer + (index.as.integer < 0 ? sequence->length : 0);
  if (place >= 0 && place < sequence->length)
    return &sequence->items[place];
  instance->fail() << "IndexError: " << complaint;
  return nullptr;
}

QUENCH_SERVICE(new_list) { return of(newSequence(instance, QUENCH_LIST, args, count)); }

QUENCH_SERVICE(new_tuple) { return of(newSequence(instance, QUENCH_TUPLE, args, count)); }

QUENCH_SERVICE(new_complex) { return of(newSequence(instance, QUENCH_COMPLEX, args, count)); }

/// The first argument is the class.
QUENCH_SERVICE(new_object) {
  Sequence *object = newSequence(instance, QUENCH_OBJECT, args + 1, count - 1);
  if (object)
    object->detail = static_cast<int32_t>(args[0].as.integer);
  return of(object);
}

/// Takes a kind, and lists that hold the items of a list or a dictionary, one after the other.
QUENCH_SERVICE(new_from_pieces) {
  Sequence *whole = newSequence(instance, static_cast<int32_t>(args[0].as.integer), nullptr, 0);
  for (int64_t piece = 1; piece < count; ++piece)
    for (int64_t i = 0; i < asSequence(args[piece])->length && !instance->failed; ++i)
      append(instance, whole, asSequence(args[piece])->items[i]);
  if (instance->failed) {
    release(instance, of(whole));
    return kNone;
  }
  if (whole->kind == QUENCH_DICT)
    rehash(instance, whole);
  return of(whole);
}

QUENCH_SERVICE(length) { return ofInt(withGaps(args[0])->length - withGaps(args[0])->gaps); }

/// Gives the first index at which the list holds the value, or -1.
QUENCH_SERVICE(find_item) {
  Sequence *list = asSequence(args[0]);
  for (int64_t i = 0; i < list->length; ++i)
    if (equal(list->items[i], args[1]))
      return ofInt(i);
  return ofInt(-1);
}

QUENCH_SERVICE(get_item) {
  Value *item = itemAt(instance, args[0], args[1], "list index out of range");
  return item ? retain(*item) : kNone;
}

static bool holds(Value value, Tensor *tensor) {
  if (value.kind >= QUENCH_LIST && value.kind <= QUENCH_OBJECT)
    for (int64_t i = 0; i < asSequence(value)->length; ++i)
      if (holds(asSequence(value)->items[i], tensor))
        return true;
  return value.kind == QUENCH_TENSOR && asTensor(value) == tensor;
}

/// Takes a tensor, and arguments of the call. Gives the first that is or holds it, or -1.
QUENCH_SERVICE(find_tensor) {
  for (int64_t i = 1; i < count; ++i)
    if (holds(args[i], asTensor(args[0])))
      return ofInt(i - 1);
  return ofInt(-1);
}

QUENCH_SERVICE(set_item) {
  if (Value *item = itemAt(instance, args[0], args[1], "list index out of range")) {
    Value old = *item;
    *item = retain(args[2]);
    toChange(args[0]);
    release(instance, old);
  }
  return kNone;
}

QUENCH_SERVICE(append) {
  append(instance, toChange(args[0]), args[1]);
  return kNone;
}

/// Takes two lists, which may be one, and the first index, the step and the count of a slice.
QUENCH_SERVICE(append_items) {
  Sequence *target = asSequence(args[0]), *source = asSequence(args[1]);
  int64_t first = args[2].as.integer, step = args[3].as.integer, added = args[4].as.integer;
  target->isChanged |= added > 0;
  if (reserve(instance, target, target->length + added))
    for (int64_t i = 0; i < added; ++i)
      target->items[target->length++] = retain(source->items[first + i * step]);
  return kNone;
}

QUENCH_SERVICE(insert) {
  Sequence *list = toChange(args[0]);
  int64_t length = list->length, place = args[1].as.integer + (args[1].as.integer < 0 ? length : 0);
  place = place < 0 ? 0 : place > length ? length : place;
  if (append(instance, list, args[2])) {
    Value *item = list->items + place;
    __builtin_memmove(item + 1, item, (length - place) * sizeof(Value));
    *item = args[2];
  }
  return kNone;
}

QUENCH_SERVICE(pop) {
  Sequence *list = toChange(args[0]);
  Value *item = itemAt(instance, args[0], args[1],
                       list->length ? "pop index out of range" : "pop from empty list");
  if (!item)
    return kNone;
  Value popped = *item;
  --list->length;
  __builtin_memmove(item, item + 1, (list->items + list->length - item) * sizeof(Value));
  return popped;
}

} // namespace quench::runtime
