// Loads a state of format 1, which has no names: it is the slots of the compilation that saved it,
// up to the first flag. The compiler keeps their order and their hash for this.
#include "lib/Runtime/State/SavedState.h"
#include "lib/Runtime/State/StateForms.h"

namespace quench::runtime {

using namespace description;

static bool canReplace(Tensor *storage, Value value) {
  if (value.kind != QUENCH_TENSOR || value.detail != storage->detail)
    return false;
  auto [size, stride] = asTensor(value)->dimensions()[0];
  return size == storage->dimensions()->size && (size < 2 || stride == 1);
}

void migrateState(Instance *instance, StateReader &reader) {
  if (reader.fingerprint != quench_model.stateLayout) {
    instance->fail("this state of format 1 was saved from another model, or one compiled for other "
                   "methods or types; if not, compile it with --old-state, and load and save it "
                   "there");
    return;
  }
  Attributes attributes(instance);
  if (attributes.root[Root::Slots].number(Slots::MayBeSwapped)) {
    instance->fail(
        "this state of format 1 has no names, and which of its tensors is which depends on "
        "the methods that saved it; compile those, in their order, with "
        "--old-state, and load and save it there");
    return;
  }
  Sequence *slots = reader.read(QUENCH_LIST);
  if (!slots || !reader.require(slots->length == attributes.firstFlag()))
    return;
  Table storages(instance);
  for (int64_t storage = 0; storage < attributes.root[Root::Storages].count(); ++storage)
    if (Tensor *copy = attributes.copyOf(storage))
      storages.set(copy, kNone);
  for (int64_t number = 0; number < slots->length && !instance->failed; ++number) {
    Value &slot = attributes.slot(number);
    if (slot.kind == QUENCH_TENSOR && storages.at(asTensor(slot)) &&
        !reader.require(canReplace(asTensor(slot), slots->items[number])))
      return;
    release(instance, slot);
    slot = retain(slots->items[number]);
  }
  // The format does not tell which attributes were assigned.
  Record all = attributes.root[Root::Attributes];
  for (int64_t i = 0; i < all.count(); ++i)
    if (all[i].number(Attribute::Slot) != kNoSlot)
      attributes.flagOf(all[i].number(Attribute::Slot)) = kAssigned;
  FormChecker(instance).checkSlots();
}

} // namespace quench::runtime
