// Makes a container from the data that conversions/TsToNd/Values/Data.cpp has written for it.
//
// A value is a byte with its QuenchKind, and then:
//
//   bool, int  a signed LEB128 number
//   float      its 8 bytes
//   string     from the next multiple of 8 on, a constant String, which is used where it lies
//   container  the count of its items as a number, and the items
#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime {
namespace {

class DataReader {
public:
  DataReader(Instance *instance, char *bytes) : instance(instance), bytes(bytes) {}

  Value value() {
    Value value{bytes[next++], 0, {0}};
    if (value.kind == QUENCH_BOOL || value.kind == QUENCH_INT) {
      value.as.integer = number();
    } else if (value.kind == QUENCH_FLOAT) {
      __builtin_memcpy(&value.as.real, bytes + next, sizeof(double));
      next += sizeof(double);
    } else if (value.kind == QUENCH_STRING) {
      next = __builtin_align_up(next, alignof(String));
      value = of(reinterpret_cast<String *>(bytes + next));
      next += sizeof(String) + asString(value)->length + 1;
    } else if (value.kind != QUENCH_NONE) {
      value = container(value.kind, number());
    }
    return value;
  }

private:
  int64_t number() {
    uint64_t bits = 0;
    for (int shift = 0;; shift += 7) {
      auto byte = static_cast<unsigned char>(bytes[next++]);
      uint64_t digit = byte & 0x7f;
      if (byte < 0x80) // The last digit has the sign.
        return static_cast<int64_t>(bits | ((digit ^ 0x40) - 0x40) << shift);
      bits |= digit << shift;
    }
  }

  Value container(int32_t kind, int64_t count) {
    Sequence *made = newSequence(instance, kind, nullptr, 0);
    if (made && reserve(instance, made, count))
      while (made->length < count && !instance->failed)
        made->items[made->length++] = value();
    if (!made || instance->failed) {
      release(instance, of(made));
      return kNone;
    }
    if (kind == QUENCH_TUPLE)
      made->detail = static_cast<int32_t>(count);
    else if (kind == QUENCH_DICT)
      rehash(instance, made);
    return of(made);
  }

  Instance *instance;
  char *bytes;
  uint64_t next = 0;
};

} // namespace

/// Takes a constant string.
QUENCH_SERVICE(new_data) { return DataReader(instance, asString(args[0])->bytes()).value(); }

} // namespace quench::runtime
