// Values, and the counted objects that they refer to. A function that makes an object returns null
// after it has failed the instance.
#pragma once

#include "lib/Abi/Layout.h"
#include "lib/Runtime/Core/Platform.h"

namespace quench::runtime {

using Value = QuenchValue;
using Instance = QuenchInstance;

/// A list, a tuple, an object's fields, or a dictionary's keys and values in turn.
struct Sequence : Object {
  Value *items;
  int64_t length, capacity;
  int64_t *buckets; ///< A large dictionary's hash table: places in `items` plus one, or zero.
  int64_t bucketCount;
  /// The items that a dictionary's removed entries still take up: in all, and before the first key.
  int64_t gaps, leadingGaps;
  bool isChanged; ///< By the model's code, since it was made.
};

constexpr Value kNone = {QUENCH_NONE, 0, {0}};
inline Value ofBool(bool truth) { return {QUENCH_BOOL, 0, {truth}}; }
inline Value ofInt(int64_t integer) { return {QUENCH_INT, 0, {integer}}; }
inline Value ofReal(double real) { return {QUENCH_FLOAT, 0, {.real = real}}; }
/// Sets the whole payload, also where a pointer is narrower.
inline Value of(Object *object) {
  return object ? Value{object->kind,
                        object->detail,
                        {static_cast<int64_t>(reinterpret_cast<uintptr_t>(object))}}
                : kNone;
}

inline bool isObject(Value value) { return value.kind >= QUENCH_TENSOR; }
inline Tensor *asTensor(Value value) { return static_cast<Tensor *>(value.as.reference); }
inline String *asString(Value value) { return static_cast<String *>(value.as.reference); }
/// For the services that must not take the time to close a dictionary's gaps.
inline Sequence *withGaps(Value value) { return static_cast<Sequence *>(value.as.reference); }
void closeGaps(Sequence *dictionary);
inline Sequence *asSequence(Value value) {
  Sequence *sequence = withGaps(value);
  if (sequence && sequence->gaps)
    closeGaps(sequence);
  return sequence;
}
/// The same, for a service that changes it.
inline Sequence *toChange(Value value) {
  asSequence(value)->isChanged = true;
  return asSequence(value);
}

template <typename T>
T *retain(T *object) {
  if (object->references > 0)
    ++object->references;
  return object;
}
inline Value retain(Value value) {
  if (isObject(value))
    retain(static_cast<Object *>(value.as.reference));
  return value;
}
void release(Instance *instance, Object *object);
void release(Instance *instance, Value value);

/// An object of `bytes` bytes in all, of which only the header is set.
Object *newObject(Instance *instance, uint64_t bytes, int32_t kind, int32_t detail = 0);
/// Copies the text, unless it is null.
String *newString(Instance *instance, const char *text, int64_t length);
/// Retains the items. A tuple's detail is set from their count.
Sequence *newSequence(Instance *instance, int32_t kind, const Value *items, int64_t count);
bool reserve(Instance *instance, Sequence *sequence, int64_t capacity);
/// Retains the item.
bool append(Instance *instance, Sequence *sequence, Value item);

/// Python's `==`, except that tensors and objects are equal only to themselves.
bool equal(Value a, Value b);

Sequence *newDictionary(Instance *instance, const Value *keysAndValues, int64_t count);
/// The value under `key`, or null.
Value *lookUp(Sequence *dictionary, Value key);
/// Retains both.
bool assign(Instance *instance, Sequence *dictionary, Value key, Value value);
/// After the keys have been changed in place.
void rehash(Instance *instance, Sequence *dictionary);

/// The strides must leave no gaps.
Tensor *newTensor(Instance *instance, int32_t detail, const Dimension *dimensions);
/// Keeps `base` alive, unless it is null.
Tensor *newAlias(Instance *instance, Tensor *base, void *data, int32_t detail,
                 const Dimension *dimensions);
/// Retains the owner, which may be null, and releases the one before.
void setOwner(Instance *instance, Tensor *tensor, Tensor *owner);
Tensor *rowMajorCopy(Instance *instance, Tensor *source);
inline Tensor *ownerOf(Tensor *tensor) { return tensor->owner ? tensor->owner : tensor; }

/// The bytes that a tensor's elements lie among, relative to its first element.
struct Span {
  explicit Span(Tensor *tensor);
  int64_t begin = 0, end;
};

} // namespace quench::runtime

/// Defines what `rt.call "NAME"` runs. It borrows its arguments and gives an owned result, which
/// is ignored if it has failed the instance.
#define QUENCH_SERVICE(NAME)                                                                       \
  static Value NAME##_body(Instance *, const Value *, int64_t);                                    \
  extern "C" void quench_rt_##NAME(Instance *instance, const Value *args, int64_t count,           \
                                   Value *result) {                                                \
    *result = NAME##_body(instance, args, count);                                                  \
  }                                                                                                \
  static Value NAME##_body(Instance *instance, const Value *args, int64_t count)
