// The bytes of a saved state, and their reader.
//
// They are kMagic, the model's fingerprint, a dictionary from attribute paths to values, and a hash
// of all before it. An attribute that could be written and was not has QUENCH_DEFAULT.
//
// Numbers are zigzag LEB128. A value is its kind and detail, then a number's bits or an object's
// number. Those count objects in the order in which they begin, and an object's contents follow its
// first mention:
//
//   string    its length and bytes
//   tensor    its memory, the offset of its first element, its sizes and strides in turn
//   memory    its length, then runs up to its end: the bytes to skip, a count, so many bytes
//   object    its class as a string, and then as the others
//   others    their length and items
//
// Format 1 has 64-bit words for numbers, memory in one piece, and classes and saved objects by
// their details. Its fingerprint is of the compilation's slots, and its value a list of them.
#pragma once

#include "lib/Runtime/State/Attributes.h"

namespace quench::runtime {

constexpr int64_t kMagic = 0x3274617473686e71;        // "qnhstat2"
constexpr int64_t kFormat1Magic = 0x3174617473686e71; // "qnhstat1"
/// Stands in for the kind of a stretch of memory that tensors view.
constexpr int32_t kMemory = -1;
constexpr int64_t kMaxStateDepth = 100;
constexpr const char *kDamagedState = "the saved state is cut off or damaged";

inline int64_t checksumOf(const char *bytes, size_t count) {
  uint64_t hash = 0xcbf29ce484222325; // FNV-1a
  for (size_t i = 0; i < count; ++i)
    hash = (hash ^ static_cast<unsigned char>(bytes[i])) * 0x100000001b3;
  return static_cast<int64_t>(hash);
}

void writeNumber(Text &output, int64_t whole);

/// Makes well-formed values of any bytes, or fails. All that it makes belongs to it.
class StateReader {
public:
  /// Takes what lies between the magic and the hash.
  StateReader(Instance *instance, const char *bytes, int64_t count, bool isFormat1);
  StateReader(const StateReader &) = delete;
  StateReader &operator=(const StateReader &) = delete;
  ~StateReader();

  /// Gives the one container that the bytes hold, or null after failing the instance.
  Sequence *read(int32_t kind);
  bool require(bool holds);

  struct Made {
    Value value;
    int32_t kind;   ///< As the bytes have it.
    int64_t height; ///< How deeply it nests; 0 while it is being read.
  };
  Array<Made> objects;
  int64_t fingerprint = 0;
  Table referenced; ///< The regions and the saved containers that references have named.

private:
  const char *take(int64_t count);
  int64_t word();
  int64_t number();
  Value value(int64_t depth, int64_t &height, bool isMemory = false);
  Value contents(Value header, int64_t depth, int64_t &height);
  Tensor *memory();
  Tensor *tensor(int32_t detail, int64_t depth);
  Sequence *sequence(Value header, int64_t depth, int64_t &height);
  Value reference(int64_t depth, int64_t &height);

  Instance *instance;
  Attributes attributes;
  const char *next;
  int64_t left;
  bool isFormat1;
};

/// Puts a state of format 1 in the place of the initial one, or fails the instance.
void migrateState(Instance *instance, StateReader &reader);

} // namespace quench::runtime
