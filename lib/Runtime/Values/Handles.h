// Walks the tensors that values hold, and follows those that a call changes in place.
#pragma once

#include "lib/Runtime/Core/Instance.h"

namespace quench::runtime {

/// `visit` takes the place of each tensor, and gives whether it has put another one there. Gives
/// whether any visit has.
template <typename Visit>
bool forTensors(Instance *instance, Value *items, int64_t count, Sequence *parent,
                const Visit &visit) {
  bool any = false;
  for (int64_t i = 0; i < count; ++i)
    if (items[i].kind == QUENCH_TENSOR && visit(items[i])) {
      any = true;
      if (parent && parent->kind == QUENCH_DICT && i % 2 == 0)
        rehash(instance, parent);
    } else if (isObject(items[i]) && items[i].kind != QUENCH_TENSOR &&
               items[i].kind != QUENCH_STRING) {
      Sequence *inner = asSequence(items[i]);
      any |= forTensors(instance, inner->items, inner->length, inner, visit);
    }
  return any;
}

/// What the tensor has become.
Tensor *current(Tensor *tensor);

/// Runs a method of a model that uses storages. Afterwards, nothing that the model holds has a
/// successor.
void callWithHandles(Instance *instance, const Method &method, Value *arguments, Value *result);

} // namespace quench::runtime
