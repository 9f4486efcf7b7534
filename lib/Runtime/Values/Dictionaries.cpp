// Dictionaries that keep the order of insertion. A removed entry leaves a gap, until the gaps
// outnumber the entries or something goes through all of them.
#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime {

/// Up to this many keys and values are searched in order.
constexpr int64_t kSmall = 16;
/// The key of a gap, which is equal to no other.
constexpr Value kGap = {QUENCH_DEFAULT, 0, {0}};

static bool isGap(Value key) { return key.kind == kGap.kind; }

static uint64_t hashOf(Value key) {
  uint64_t hash = key.kind == QUENCH_FLOAT && key.as.real == 0 ? 0 : key.as.integer;
  if (key.kind == QUENCH_COMPLEX)
    return hashOf(asSequence(key)->items[0]) + 3 * hashOf(asSequence(key)->items[1]);
  if (key.kind == QUENCH_STRING) {
    hash = 0;
    for (int64_t i = 0; i < asString(key)->length; ++i)
      hash = hash * 131 + static_cast<unsigned char>(asString(key)->bytes()[i]);
  }
  hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15; // Round floats differ only in their high bits.
  return hash ^ hash >> 32;
}

/// The first bucket on the key's way that is empty, or whose key passes the test.
template <typename Test>
static int64_t &bucketOf(Sequence *dictionary, Value key, const Test &test) {
  for (uint64_t probe = hashOf(key);; ++probe) {
    int64_t &bucket = dictionary->buckets[probe & (dictionary->bucketCount - 1)];
    if (bucket == 0 || test(dictionary->items[bucket - 1]))
      return bucket;
  }
}

static void fillBuckets(Sequence *dictionary) {
  __builtin_memset(dictionary->buckets, 0, dictionary->bucketCount * sizeof(int64_t));
  for (int64_t i = 0; i < dictionary->length; i += 2)
    if (!isGap(dictionary->items[i]))
      bucketOf(dictionary, dictionary->items[i], isGap) = i + 1;
}

void closeGaps(Sequence *dictionary) {
  int64_t kept = 0;
  for (int64_t i = 0; i < dictionary->length; i += 2)
    if (!isGap(dictionary->items[i])) {
      dictionary->items[kept++] = dictionary->items[i];
      dictionary->items[kept++] = dictionary->items[i + 1];
    }
  dictionary->length = kept;
  dictionary->gaps = dictionary->leadingGaps = 0;
  while (dictionary->bucketCount > 4 * (kept + kSmall))
    dictionary->bucketCount /= 2;
  if (dictionary->buckets)
    fillBuckets(dictionary);
}

/// Without memory for a table, the dictionary is merely slow.
void rehash(Instance *instance, Sequence *dictionary) {
  instance->heap.free(dictionary->buckets);
  dictionary->buckets = nullptr;
  dictionary->bucketCount = 0;
  if (dictionary->length <= kSmall)
    return;
  int64_t count = kSmall;
  while (count < 2 * dictionary->length)
    count *= 2;
  dictionary->buckets = static_cast<int64_t *>(instance->heap.allocate(count * sizeof(int64_t)));
  if (!dictionary->buckets)
    return;
  dictionary->bucketCount = count;
  fillBuckets(dictionary);
}

Value *lookUp(Sequence *dictionary, Value key) {
  if (dictionary->buckets) {
    int64_t bucket = bucketOf(dictionary, key, [&](Value other) { return equal(other, key); });
    return bucket ? &dictionary->items[bucket] : nullptr;
  }
  for (int64_t i = 0; i < dictionary->length; i += 2)
    if (equal(dictionary->items[i], key))
      return &dictionary->items[i + 1];
  return nullptr;
}

bool assign(Instance *instance, Sequence *dictionary, Value key, Value value) {
  if (Value *place = lookUp(dictionary, key)) {
    Value old = *place;
    *place = retain(value);
    release(instance, old);
    return true;
  }
  if (!reserve(instance, dictionary, dictionary->length + 2))
    return false;
  append(instance, dictionary, key);
  append(instance, dictionary, value);
  if (dictionary->length <= dictionary->bucketCount)
    bucketOf(dictionary, key, isGap) = dictionary->length - 1;
  else
    rehash(instance, dictionary);
  return true;
}

Sequence *newDictionary(Instance *instance, const Value *keysAndValues, int64_t count) {
  Sequence *dictionary = newSequence(instance, QUENCH_DICT, nullptr, 0);
  for (int64_t i = 0; dictionary && i + 1 < count; i += 2)
    if (!assign(instance, dictionary, keysAndValues[i], keysAndValues[i + 1])) {
      release(instance, dictionary);
      return nullptr;
    }
  return dictionary;
}

static Value *require(Instance *instance, const Value *args) {
  Value *value = lookUp(withGaps(args[0]), args[1]);
  if (!value)
    instance->fail() << "KeyError: " << args[1];
  return value;
}

QUENCH_SERVICE(new_dict) { return of(newDictionary(instance, args, count)); }

/// Takes a list of keys, a count, and keys and values in turn. That many of the first entries get
/// the list's order.
QUENCH_SERVICE(new_dict_in_order) {
  Sequence *order = asSequence(args[0]), *dictionary = newDictionary(instance, nullptr, 0);
  const Value *entries = args + 2, *rest = entries + 2 * args[1].as.integer;
  bool fits = dictionary;
  for (int64_t i = 0; i < order->length; ++i)
    for (const Value *entry = entries; fits && entry < rest; entry += 2)
      if (equal(*entry, order->items[i]))
        fits = assign(instance, dictionary, entry[0], entry[1]);
  for (; fits && rest < args + count; rest += 2)
    fits = assign(instance, dictionary, rest[0], rest[1]);
  if (!fits && dictionary)
    release(instance, dictionary);
  return fits ? of(dictionary) : kNone;
}

QUENCH_SERVICE(new_key_list) {
  Sequence *dictionary = asSequence(args[0]);
  Sequence *keys = newSequence(instance, QUENCH_LIST, nullptr, 0);
  for (int64_t i = 0; keys && i < dictionary->length; i += 2)
    if (!append(instance, keys, dictionary->items[i])) {
      release(instance, keys);
      return kNone;
    }
  return of(keys);
}

/// Gives the first dictionary the entries of the second.
QUENCH_SERVICE(dict_replace) {
  Sequence *target = toChange(args[0]), *source = asSequence(args[1]);
  if (!reserve(instance, target, source->length))
    return kNone;
  while (target->length > 0)
    release(instance, target->items[--target->length]);
  for (int64_t i = 0; i < source->length; ++i)
    append(instance, target, source->items[i]);
  rehash(instance, target);
  return kNone;
}

QUENCH_SERVICE(dict_contains) { return ofBool(lookUp(withGaps(args[0]), args[1])); }

/// The index counts entries, and must name one.
QUENCH_SERVICE(dict_key) {
  int64_t index = args[1].as.integer;
  Sequence *dictionary = index == 0 ? withGaps(args[0]) : asSequence(args[0]);
  return retain(dictionary->items[dictionary->leadingGaps + 2 * index]);
}

QUENCH_SERVICE(dict_get) {
  Value *value = require(instance, args);
  return value ? retain(*value) : kNone;
}

QUENCH_SERVICE(dict_set) {
  withGaps(args[0])->isChanged = true;
  assign(instance, withGaps(args[0]), args[1], args[2]);
  return kNone;
}

QUENCH_SERVICE(dict_pop) {
  Sequence *dictionary = withGaps(args[0]);
  dictionary->isChanged = true;
  Value *value = require(instance, args);
  if (!value)
    return kNone;
  Value popped = *value;
  release(instance, value[-1]);
  value[-1] = value[0] = kGap;
  dictionary->gaps += 2;
  if (2 * dictionary->gaps > dictionary->length)
    closeGaps(dictionary);
  while (dictionary->gaps && isGap(dictionary->items[dictionary->leadingGaps]))
    dictionary->leadingGaps += 2;
  return popped;
}

} // namespace quench::runtime
