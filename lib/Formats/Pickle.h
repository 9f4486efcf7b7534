// Reads Python's pickle format into a graph of values. Calls are only recorded, and never made.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <deque>

namespace quench {

struct PickleValue {
  enum Kind {
    None,
    Bool,
    Int,
    LargeInt, ///< Of more than 64 bits, which are not kept.
    Float,
    String,
    Tuple,
    List,
    Dict,   ///< The items are keys and values in turn.
    Global, ///< A class or a function. The items are the names of its module and of itself.
    Call,   ///< The items are a function and its arguments, and then what was added to the result.
    Object, ///< The same, for a class. The state that it is given is not kept.
    Persistent, ///< What the pickle leaves to its reader, such as a storage. The item names it.
  };

  Kind kind = None;
  int64_t bits = 0;     ///< Of a bool, an int or a float.
  llvm::StringRef text; ///< Of a string, and a global's own name.
  std::vector<PickleValue *> items;
};

struct BadPickle {
  enum Cause { Damaged, TooManyValues, UnknownOpcode } cause;
};

/// Has the opcodes that LibTorch writes, and those that Python needs for a state dict.
class Pickle {
public:
  /// Takes one pickle off the front of `bytes`, into which the values' texts point. Throws a
  /// BadPickle.
  explicit Pickle(llvm::StringRef &bytes, size_t maxValues = SIZE_MAX);
  Pickle(const Pickle &) = delete;

  const PickleValue &root() const { return *result; }
  /// All that the pickle makes, in order, also what the root does not reach.
  const std::deque<PickleValue> &values() const { return all; }

private:
  std::deque<PickleValue> all;
  const PickleValue *result;
};

} // namespace quench
