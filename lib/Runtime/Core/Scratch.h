// Containers for the runtime's own work. One that cannot grow fails the instance and stays usable.
#pragma once

#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime {

template <typename T>
class Array {
public:
  explicit Array(Instance *instance) : instance(instance) {}
  Array(const Array &) = delete;
  Array &operator=(const Array &) = delete;
  ~Array() { instance->heap.free(items); }

  /// The new items are all zero bytes.
  bool grow(int64_t count) {
    if (length + count > capacity) {
      int64_t wanted = 2 * length + count;
      auto *larger = static_cast<T *>(instance->heap.allocate(wanted * sizeof(T)));
      if (!larger) {
        instance->failForMemory();
        return false;
      }
      if (items)
        __builtin_memcpy(larger, items, length * sizeof(T));
      instance->heap.free(items);
      items = larger;
      capacity = wanted;
    }
    __builtin_memset(static_cast<void *>(items + length), 0, count * sizeof(T));
    length += count;
    return true;
  }
  void add(const T &item) {
    if (grow(1))
      items[length - 1] = item;
  }

  int64_t size() const { return length; }
  T &operator[](int64_t index) const { return items[index]; }
  T *begin() const { return items; }
  T *end() const { return items + length; }

private:
  Instance *instance;
  T *items = nullptr;
  int64_t length = 0, capacity = 0;
};

/// Values under integers or addresses. It holds a reference to each.
class Table {
public:
  explicit Table(Instance *instance) : instance(instance) {}
  Table(const Table &) = delete;
  Table &operator=(const Table &) = delete;
  ~Table() { release(instance, of(entries)); }

  /// Null if there is none.
  const Value *at(int64_t key) const { return entries ? lookUp(entries, ofInt(key)) : nullptr; }
  const Value *at(const void *key) const { return at(reinterpret_cast<intptr_t>(key)); }
  void set(int64_t key, Value value) {
    if (entries || (entries = newDictionary(instance, nullptr, 0)))
      assign(instance, entries, ofInt(key), value);
  }
  void set(const void *key, Value value) { set(reinterpret_cast<intptr_t>(key), value); }

private:
  Instance *instance;
  Sequence *entries = nullptr;
};

/// Releases a value at the end of the scope.
class Owned {
public:
  Owned(Instance *instance, Value value) : value(value), instance(instance) {}
  Owned(const Owned &) = delete;
  Owned &operator=(const Owned &) = delete;
  ~Owned() { release(instance, value); }

  const Value value;

private:
  Instance *instance;
};

/// Shell's sort.
template <typename T, typename Key>
void sortBy(T *items, int64_t count, const Key &key) {
  for (int64_t gap = count / 2; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11)
    for (int64_t i = gap; i < count; ++i)
      for (int64_t j = i; j >= gap && key(items[j - gap]) > key(items[j]); j -= gap) {
        T moved = items[j];
        items[j] = items[j - gap];
        items[j - gap] = moved;
      }
}

} // namespace quench::runtime
