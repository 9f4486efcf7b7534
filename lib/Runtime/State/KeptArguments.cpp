// Has the state follow an argument that it has kept, when the caller moves or replaces that.
#include "lib/Runtime/State/StateForms.h"
#include "lib/Runtime/Values/Handles.h"

namespace quench::runtime {
namespace {

template <typename Visit>
void forStateTensors(Instance *instance, const Visit &visit) {
  forTensors(instance, instance->state, quench_model.stateSlots, nullptr, visit);
}

void substitute(Instance *instance, Value from, Value to) {
  forStateTensors(instance, [&](Value &place) {
    if (asTensor(place) != asTensor(from))
      return false;
    place = retain(to);
    release(instance, from);
    return true;
  });
}

bool haveOneLayout(Tensor *a, Tensor *b) {
  return a->detail == b->detail &&
         __builtin_memcmp(a->dimensions(), b->dimensions(), a->rank() * sizeof(Dimension)) == 0;
}

} // namespace

void moveTensor(Instance *instance, Value from, Value to) {
  Tensor *old = asTensor(from), *moved = asTensor(to);
  if (!haveOneLayout(old, moved)) {
    instance->fail("a tensor that has moved must keep its dtype, sizes and strides");
    return;
  }
  retain(old);
  substitute(instance, from, to);
  forStateTensors(instance, [&](Value place) {
    if (Tensor *view = asTensor(place); view->owner == old) {
      view->data = moved->data + (view->data - old->data);
      setOwner(instance, view, ownerOf(moved));
    }
    return false;
  });
  release(instance, old);
}

void replaceTensor(Instance *instance, Value from, Value to) {
  bool isKept = false;
  forStateTensors(instance, [&](Value place) {
    isKept |= asTensor(place) == asTensor(to);
    return false;
  });
  if (isKept) { // The change could not be taken back.
    instance->fail("the state already holds the tensor that is to replace another");
    return;
  }
  retain(from);
  substitute(instance, from, to);
  FormChecker(instance).checkSlots();
  // Its own message speaks of a saved state.
  if (instance->failed && __builtin_memcmp(instance->error.data(), "attribute", 9) == 0)
    (instance->fail() << "the model was not compiled to keep a tensor of type ")
        .addType(asTensor(to));
  if (instance->failed)
    substitute(instance, to, from);
  release(instance, from);
}

} // namespace quench::runtime
