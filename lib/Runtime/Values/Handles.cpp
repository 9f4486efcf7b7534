// A tensor as LibTorch has it: a handle on a storage, which `resize_` or `t_` changes for all who
// hold it.
//
// Compiled code keeps views as offsets from a handle, so the sizes and strides in a handle never
// change. It gets a *successor* instead, which its holders ask for before they use it.
#include "lib/Runtime/Values/Handles.h"

#include "lib/Runtime/State/Attributes.h"

namespace quench::runtime {
namespace {

Tensor *newHandleOn(Instance *instance, Tensor *tensor) {
  return newAlias(instance, tensor, tensor->data, tensor->detail, tensor->dimensions());
}

char *startOfStorage(Tensor *tensor) { return ownerOf(tensor)->data + Span(ownerOf(tensor)).begin; }

bool isSaved(Instance *instance, Tensor *owner) {
  Attributes attributes(instance);
  for (int64_t i = 0; i < attributes.root[description::Root::Storages].count(); ++i)
    if (attributes.copyOf(i) == owner)
      return true;
  return owner->references < 0;
}

bool catchUp(Instance *instance, Value *items, int64_t count) {
  return forTensors(instance, items, count, nullptr, [&](Value &place) {
    Tensor *old = asTensor(place), *now = current(old);
    if (now == old)
      return false;
    place = of(retain(now));
    release(instance, old);
    return true;
  });
}

/// A successor may view the tensor that holds it, and then neither would ever be freed.
void handOverChanges(Instance *instance) {
  Sequence *changes = instance->changes;
  for (int64_t i = 0; changes && i < changes->length; i += 2)
    changes->items[i + 1] = of(retain(current(asTensor(changes->items[i]))));
  for (int64_t i = 0; changes && i < changes->length; i += 2) {
    Tensor *given = asTensor(changes->items[i]);
    release(instance, given->successor);
    given->successor = nullptr;
  }
}

} // namespace

Tensor *current(Tensor *tensor) {
  while (tensor->successor)
    tensor = tensor->successor;
  return tensor;
}

void callWithHandles(Instance *instance, const Method &method, Value *arguments, Value *result) {
  Sequence *own = newSequence(instance, QUENCH_LIST, arguments, method.signature.parameter_count);
  if (!own)
    return;
  // An earlier result may be the state's handle too, under a type that this call must not change.
  forTensors(instance, own->items, own->length, nullptr, [&](Value &place) {
    Tensor *tensor = asTensor(place);
    Tensor *other = tensor->isGiven || instance->failed ? nullptr : newHandleOn(instance, tensor);
    if (other) {
      place = of(other);
      release(instance, tensor);
    }
    return other != nullptr;
  });
  instance->hasSuccessors = false;
  if (!instance->failed)
    method.function(instance, own->items, result);
  if (instance->hasSuccessors) {
    Attributes attributes(instance);
    for (int64_t slot = 0; slot < attributes.firstFlag(); ++slot)
      if (catchUp(instance, &attributes.slot(slot), 1))
        attributes.flagOf(slot) = kAssigned;
    catchUp(instance, own->items, own->length);
    catchUp(instance, result, 1);
    handOverChanges(instance);
  }
  release(instance, own);
}

/// Gives the tensor a handle of its own, unless it is the second argument.
QUENCH_SERVICE(handle_of_its_own) {
  bool isKnown = count > 1 && asTensor(args[0]) == asTensor(args[1]);
  return isKnown ? retain(args[0]) : of(newHandleOn(instance, asTensor(args[0])));
}

/// Takes any value. Gives what a tensor has become, and brings those in a list up to date.
QUENCH_SERVICE(handle_now) {
  if (args[0].kind != QUENCH_TENSOR) {
    Value list = args[0];
    if (list.kind == QUENCH_LIST && catchUp(instance, &list, 1))
      toChange(list);
    return retain(list);
  }
  Tensor *tensor = asTensor(args[0]), *now = current(tensor);
  if (Tensor *next = tensor->successor; next && next != now) {
    tensor->successor = retain(now);
    release(instance, next);
  }
  return of(retain(now));
}

/// Takes a tensor and what it is to become, and gives its successor.
QUENCH_SERVICE(handle_changes) {
  Tensor *tensor = current(asTensor(args[0]));
  if (tensor->isGiven) {
    Sequence *&changes = instance->changes;
    changes = changes ? changes : newSequence(instance, QUENCH_LIST, nullptr, 0);
    if (!changes || !reserve(instance, changes, changes->length + 2))
      return kNone;
  }
  if (tensor->successor = newHandleOn(instance, asTensor(args[1])); !tensor->successor)
    return kNone;
  if (tensor->isGiven) {
    append(instance, instance->changes, of(tensor));
    append(instance, instance->changes, kNone);
  }
  instance->hasSuccessors = true;
  return of(retain(tensor->successor));
}

/// Gives the part of the tensor's storage that the model can reach, as a vector.
QUENCH_SERVICE(storage) {
  Tensor *tensor = asTensor(args[0]);
  Span span(ownerOf(tensor));
  Dimension all{(span.end - span.begin) / elementBytes(tensor->dtype()), 1};
  return of(
      newAlias(instance, tensor, startOfStorage(tensor), tensorDetail(tensor->dtype(), 1), &all));
}

QUENCH_SERVICE(storage_offset) {
  Tensor *tensor = asTensor(args[0]);
  int64_t bytes = ownerOf(tensor)->bytesBefore + (tensor->data - startOfStorage(tensor));
  return ofInt(bytes / elementBytes(tensor->dtype()));
}

/// Takes a tensor, and a larger copy of its storage, to which all views of that storage move.
QUENCH_SERVICE(storage_grows) {
  Tensor *old = ownerOf(asTensor(args[0])), *larger = asTensor(args[1]);
  if (old->isFixed)
    return instance->fail("an argument that shares its storage with the caller's other tensors, or "
                          "covers only a part of it, cannot grow; pass a clone");
  if (isSaved(instance, old))
    return instance->fail("the storage of a tensor that was saved with the model cannot grow");
  char *start = startOfStorage(old);
  auto move = [&](Tensor *view) {
    view->data = larger->data + (view->data - start);
    setOwner(instance, view, ownerOf(larger));
  };
  retain(old);
  while (old->nextView)
    move(old->nextView);
  move(old);
  release(instance, old);
  return kNone;
}

} // namespace quench::runtime
