// Keeps tables that follow from sizes alone, such as a Fourier transform's, for later calls.
#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime {

constexpr int64_t kMaxTables = 128, kMaxTableBytes = 32 << 20;

// Each entry is a list: another that is empty or holds the table, and then the key. The entry that
// was used last is last.

static bool hasKey(Value entry, const Value *key, int64_t count) {
  Sequence *items = asSequence(entry);
  bool isEqual = items->length == count + 1;
  for (int64_t i = 0; i < count && isEqual; ++i)
    isEqual = items->items[i + 1].as.integer == key[i].as.integer;
  return isEqual;
}

static int64_t bytesOf(Value entry) {
  Sequence *holder = asSequence(asSequence(entry)->items[0]);
  return holder->length ? Span(asTensor(holder->items[0])).end : 0;
}

static void trim(Instance *instance, int64_t count) {
  Sequence *tables = instance->tables;
  if (!tables)
    return;
  int64_t bytes = 0, first = tables->length;
  for (int64_t i = tables->length; i-- > 0;) {
    Value entry = tables->items[i];
    if (tables->length - first < count && bytes + bytesOf(entry) <= kMaxTableBytes) {
      bytes += bytesOf(entry);
      tables->items[--first] = entry;
    } else {
      release(instance, entry);
    }
  }
  tables->length -= first;
  for (int64_t i = 0; i < tables->length; ++i)
    tables->items[i] = tables->items[first + i];
}

void trimTables(Instance *instance) {
  trim(instance, kMaxTables);
  instance->tablesOfCall = 0;
}

void forgetTables(Instance *instance) {
  release(instance, of(instance->tables));
  instance->tables = nullptr;
}

/// Takes a key of integers, and gives the list that holds its table, or that is to.
QUENCH_SERVICE(table) {
  // The caller's own memory may be a budget for one call.
  if (instance->heap.source.isCallers())
    return of(newSequence(instance, QUENCH_LIST, nullptr, 0));
  if (!instance->tables && !(instance->tables = newSequence(instance, QUENCH_LIST, nullptr, 0)))
    return kNone;
  Sequence *tables = instance->tables;
  for (int64_t i = tables->length; i-- > 0;)
    if (Value entry = tables->items[i]; hasKey(entry, args, count)) {
      instance->tablesOfCall += i < tables->length - instance->tablesOfCall;
      for (; i + 1 < tables->length; ++i)
        tables->items[i] = tables->items[i + 1];
      tables->items[i] = entry;
      return retain(asSequence(entry)->items[0]);
    }
  // A warm instance must not need more memory than its largest call did.
  bool staysWarm = instance->keepsMemory && instance->tablesOfCall < kMaxTables;
  trim(instance, staysWarm ? instance->tablesOfCall : kMaxTables);
  ++instance->tablesOfCall;
  Value holder = of(newSequence(instance, QUENCH_LIST, nullptr, 0));
  Sequence *entry = instance->failed ? nullptr : newSequence(instance, QUENCH_LIST, &holder, 1);
  for (int64_t i = 0; i < count && !instance->failed; ++i)
    append(instance, entry, args[i]);
  if (!instance->failed)
    append(instance, tables, of(entry));
  release(instance, of(entry));
  if (!instance->failed)
    return holder;
  release(instance, holder);
  return kNone;
}

} // namespace quench::runtime
