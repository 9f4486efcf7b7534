// Builds strings and messages, and prints values into them as LibTorch does.
#pragma once

#include "lib/Runtime/Values/Objects.h"

namespace quench::runtime {

class Text {
public:
  explicit Text(Instance *instance) : instance(instance) {}
  Text(const Text &) = delete;
  Text &operator=(const Text &) = delete;
  ~Text() { clear(); }

  Text &add(const char *text, size_t count);
  Text &operator<<(const char *text) { return add(text, __builtin_strlen(text)); }
  Text &operator<<(int64_t integer);
  Text &operator<<(Value value);
  /// As in f32[2,3].
  Text &addType(Tensor *tensor);
  void clear();

  /// Ends in a zero.
  const char *data() const { return exhausted ? "out of memory" : bytes ? bytes : ""; }
  size_t size() const { return exhausted ? __builtin_strlen(data()) : length; }
  /// Fails the instance if memory ran out on the way.
  bool checkWhole() const;
  Value toString() const;

private:
  void addReal(double real, int digits = 17);
  void addComplex(double real, double imaginary, int digits = 17);
  void addItems(Sequence *sequence, const char *open, const char *close);

  Instance *instance;
  char *bytes = nullptr;
  size_t length = 0, capacity = 0;
  bool exhausted = false;
};

} // namespace quench::runtime
