// Finds which tensors share memory, and which bytes of it are their elements.
#pragma once

#include "lib/Runtime/Core/Scratch.h"

namespace quench::runtime {

class UsedMemory {
public:
  explicit UsedMemory(Instance *instance)
      : instance(instance), views(instance), stretches(instance), stretchNumbers(instance),
        hostOffsets(instance) {}

  /// The addresses that some tensors cover by overlapping, whoever owns them. It starts early if
  /// that aligns the widest elements.
  struct Stretch {
    int64_t begin, end;
    int64_t firstView, endView;
  };

  void add(Tensor *tensor);
  /// Follows the last `add`.
  void finish();
  /// Null for an empty tensor.
  const Stretch *stretchOf(Tensor *tensor) const;

  /// Writes the runs of used bytes, as SavedState.h says.
  void write(const Stretch &stretch, Text &output) const;

  static int64_t addressOf(const char *data) {
    return static_cast<int64_t>(reinterpret_cast<uintptr_t>(data));
  }

private:
  struct View {
    Tensor *tensor;
    int64_t begin, end;
    const char *onHost; ///< Where `begin` can be read.
  };

  Instance *instance;
  Array<View> views;
  Array<Stretch> stretches;
  Table stretchNumbers, hostOffsets;
};

} // namespace quench::runtime
