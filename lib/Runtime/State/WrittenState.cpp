#include "lib/Runtime/State/WrittenState.h"

#include "lib/Runtime/State/SavedState.h"

namespace quench::runtime {

using namespace description;

WrittenState::WrittenState(Instance *instance)
    : attributes(instance), entries(instance, of(newDictionary(instance, nullptr, 0))),
      memory(instance), instance(instance), byDetail(instance), byAddress(instance),
      known(instance), references(instance), pending(instance) {
  Record named = attributes.root[Root::Named], storages = attributes.root[Root::Storages];
  for (int64_t i = 0; i < named.count(); ++i)
    if (named[i].kind() == QUENCH_MODULE || named[i].kind() == QUENCH_OBJECT)
      byDetail.set(named[i].detail(), ofInt(named[i].index));
    else if (Sequence *container = attributes.containerOf(named[i]))
      byAddress.set(container, ofInt(named[i].index));
  for (int64_t i = 0; i < storages.count(); ++i)
    if (Tensor *storage = attributes.memoryOf(i))
      byAddress.set(ownerOf(storage), ofInt(storages[i].index));

  Record all = attributes.root[Root::Attributes];
  for (int64_t i = 0; i < all.count(); ++i)
    if (all[i].number(Attribute::IsPinned))
      pending.add(all[i]);
  for (int64_t i = 0; i < pending.size() && !instance->failed; ++i)
    addAttribute(pending[i]);
  if (!instance->failed)
    references.set(entries.value.as.reference, kNone);
  memory.finish();
}

Record WrittenState::pathOf(Value value) const {
  return Record{attributes.root.all, byDetail.at(value.detail)->as.integer}[kPath];
}

void WrittenState::addAttribute(Record attribute) {
  int64_t slot = attribute.number(Attribute::Slot);
  Record initial = attribute[Attribute::Initial];
  Value passedOn = attributes.passedOn(), value{QUENCH_DEFAULT};
  if (const Value *loaded =
          isObject(passedOn) ? lookUp(asSequence(passedOn), ofInt(attribute.index)) : nullptr)
    value = retain(*loaded);
  else if (slot != kNoSlot && (attributes.flagOf(slot).kind != QUENCH_NONE || isChanged(initial)))
    value = retain(attributes.slot(slot));
  else if (isChanged(initial))
    value = present(initial);
  else if (slot == kNoSlot && attribute.number(Attribute::IsPinned) &&
           !holdsAny(initial, [&](Record node) { return attributes.isMutable(node); }))
    return;
  Owned held(instance, value), path(instance, newText(instance, attribute[kPath]));
  if (!instance->failed && assign(instance, asSequence(entries.value), path.value, value))
    survey(value, 1, attribute[kPath]);
}

/// The attributes of an object that the model has dropped are not in use.
void WrittenState::reach(Record object) {
  if (known.at(object.index))
    return;
  known.set(object.index, kNone);
  for (int64_t i = SavedObject::Attributes; i < object.count(); ++i)
    pending.add(object[i]);
}

/// The code notes most writes, also those that change nothing. The comparison finds the others,
/// such as the caller's.
bool WrittenState::isWritten(Record region) {
  Tensor *copy = attributes.copyOf(region.detail());
  if (!copy)
    return false;
  if (region.number(Region::IsOnly) && wasWritten(copy))
    return true;
  if (const Value *earlier = known.at(region.index))
    return earlier->as.integer;
  int64_t begin = region.number(Region::Begin), bytes = region.number(Region::End) - begin;
  const char *now = device::readable(instance, copy);
  const char *original = attributes.originalOf(region.detail())->data;
  bool differs = !instance->failed && __builtin_memcmp(now + begin, original + begin, bytes) != 0;
  known.set(region.index, ofBool(differs));
  return differs;
}

/// The containers within a table have no nodes. So the table is saved whole if one of them has
/// changed, or if something else holds it too, and could change it.
static bool hasChangedParts(Sequence *table, bool isShared = false) {
  for (int64_t i = 0; i < table->length; ++i) {
    if (table->items[i].kind < QUENCH_LIST || table->items[i].kind > QUENCH_DICT)
      continue;
    Sequence *part = asSequence(table->items[i]);
    bool isPartShared = isShared || part->references > 1;
    if (part->kind != QUENCH_TUPLE && (part->isChanged || isPartShared))
      return true;
    if (hasChangedParts(part, isPartShared))
      return true;
  }
  return false;
}

/// Also reaches the objects that the node still holds.
bool WrittenState::isChanged(Record node) {
  if (node.kind() == QUENCH_MODULE)
    reach(node);
  if (node.kind() == QUENCH_TENSOR)
    return node[SavedTensor::Region] && isWritten(node[SavedTensor::Region]);
  // Clearing an empty container leaves no trace.
  if (Sequence *container = attributes.containerOf(node);
      attributes.isMutable(node) &&
      (container->isChanged || container->length == 0 ||
       (!node.number(SavedContainer::HasItems) && hasChangedParts(container))))
    return true;
  bool any = false;
  for (int64_t i = firstItemOf(node); i < node.count(); ++i)
    any |= isChanged(node[i]);
  return any;
}

Value WrittenState::newReference(Record node) {
  Owned path(instance, newText(instance, node[kPath]));
  return of(newSequence(instance, kReference, &path.value, 1));
}

/// Makes the value that the code has as a constant.
Value WrittenState::present(Record node) {
  auto kind = static_cast<int32_t>(node.kind());
  if (kind >= QUENCH_NONE && kind <= QUENCH_DEVICE)
    return {kind, node.detail(), {node.number(0)}};
  if (kind == QUENCH_STRING)
    return newText(instance, node[0]);
  if (Value held = attributes.valueOf(node); held.kind != QUENCH_NONE)
    return held;
  if (const Value *earlier = known.at(node.index))
    return retain(*earlier);
  if (kind != QUENCH_TUPLE && kind != QUENCH_COMPLEX && !isChanged(node))
    return newReference(node);
  Sequence *made = newSequence(instance, kind, nullptr, 0);
  for (int64_t i = firstItemOf(node); i < node.count() && !instance->failed; ++i)
    append(instance, made, Owned(instance, present(node[i])).value);
  if (made)
    made->detail = node.detail();
  known.set(node.index, of(made));
  return of(made);
}

Value WrittenState::findReference(Tensor *tensor) {
  const Value *found = byAddress.at(ownerOf(tensor));
  Span span(tensor);
  if (!found || span.begin == span.end)
    return kNone;
  Record regions{attributes.root.all, found->as.integer}, region;
  int64_t offset = tensor->data - attributes.memoryOf(regions.detail())->data;
  for (int64_t i = 0; i < regions.count() && !region; ++i)
    if (regions[i].number(Region::Begin) <= offset + span.begin &&
        offset + span.end <= regions[i].number(Region::End))
      region = regions[i];
  if (!region || isWritten(region))
    return kNone;
  for (int64_t i = Region::Tensors; i < region.count(); ++i)
    if (region[i].number(SavedTensor::Offset) == offset && hasLayoutOf(tensor, region[i]))
      return newReference(region[i]);

  Value reference = newReference(region[Region::Tensors]);
  auto add = [&](int64_t number) {
    if (!instance->failed)
      append(instance, asSequence(reference), ofInt(number));
  };
  add(region.number(Region::Layout));
  add(tensor->detail);
  add(offset - region.number(Region::Begin));
  for (int32_t d = 0; d < tensor->rank(); ++d) {
    add(tensor->dimensions()[d].size);
    add(tensor->dimensions()[d].stride);
  }
  return reference;
}

Value WrittenState::findReference(Sequence *container) {
  const Value *found = byAddress.at(container);
  Record node{attributes.root.all, found ? found->as.integer : 0};
  return node && !isChanged(node) ? newReference(node) : kNone;
}

void WrittenState::survey(Value value, int64_t depth, Record path) {
  if (instance->failed)
    return;
  if (value.kind == QUENCH_MODULE)
    reach({attributes.root.all, byDetail.at(value.detail)->as.integer});
  if (!isObject(value) || value.kind == QUENCH_STRING)
    return;
  const void *address = value.as.reference;
  const Value *earlier = references.at(address);
  if (depth >= kMaxStateDepth || (earlier && earlier->kind == QUENCH_BOOL))
    instance->fail() << "attribute '" << path << "' cannot be saved: its containers nest more than "
                     << kMaxStateDepth << " deep";
  if (earlier || instance->failed)
    return;
  bool isTensor = value.kind == QUENCH_TENSOR;
  Owned reference(instance,
                  isTensor ? findReference(asTensor(value)) : findReference(asSequence(value)));
  references.set(address, ofBool(true));
  if (reference.value.kind == QUENCH_NONE && isTensor)
    memory.add(asTensor(value));
  else if (reference.value.kind == QUENCH_NONE)
    for (int64_t i = 0; i < asSequence(value)->length; ++i)
      survey(asSequence(value)->items[i], depth + 1, path);
  references.set(address, reference.value);
}

} // namespace quench::runtime
