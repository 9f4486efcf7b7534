#include "lib/Runtime/State/StateForms.h"

namespace quench::runtime {

using namespace description;

bool FormChecker::fits(Value value, Record form) {
  ++depth;
  bool does = form.kind() != kUnion && hasForm(value, form);
  for (int64_t i = 0; !does && form.kind() == kUnion && i < form.count(); ++i)
    does = hasForm(value, form[i]);
  if (!does && depth > misfitDepth) {
    misfit = value;
    misfitDepth = depth;
  }
  --depth;
  return does;
}

bool FormChecker::hasForm(Value value, Record form) {
  if (instance->failed || value.kind != form.kind() || value.detail != form.detail())
    return false;
  switch (value.kind) {
  case QUENCH_TENSOR:
    for (int64_t d = 0; d < form.count(); ++d)
      if (form.number(d) >= 0 && form.number(d) != asTensor(value)->dimensions()[d].size)
        return false;
    return true;
  case QUENCH_TUPLE:
  case QUENCH_COMPLEX:
    return itemsFit(asSequence(value), form);
  case QUENCH_LIST:
  case QUENCH_DICT:
  case QUENCH_OBJECT:
    return containerFits(asSequence(value), form);
  default:
    return true;
  }
}

/// With two forms, the code could put an item in under one, and take it out under the other.
bool FormChecker::containerFits(Sequence *container, Record form) {
  if (const Value *known = forms.at(container)) {
    isMisfitShared |= known->as.integer != form.index;
    return known->as.integer == form.index;
  }
  if (!itemsFit(container, form))
    return false;
  forms.set(container, ofInt(form.index));
  return true;
}

bool FormChecker::itemsFit(Sequence *sequence, Record form) {
  int64_t length = sequence->length;
  bool isList = sequence->kind == QUENCH_LIST, isDictionary = sequence->kind == QUENCH_DICT;
  bool all = isList ? length >= form.number(0) && length <= form.number(1)
                    : isDictionary || length == form.count();
  for (int64_t i = 0; all && i < length; i += isDictionary ? 2 : 1)
    all = isDictionary ? entryFits(sequence->items[i], sequence->items[i + 1], form)
                       : fits(sequence->items[i], form[isList ? 2 : i]);
  return all;
}

bool FormChecker::entryFits(Value key, Value value, Record dictionary) {
  for (int64_t i = 2; i < dictionary.count(); i += 2)
    if (isText(key, dictionary[i]) && fits(value, dictionary[i + 1]))
      return true;
  return fits(key, dictionary[0]) && fits(value, dictionary[1]);
}

static void describe(Text &message, Value value) {
  if (value.kind == QUENCH_TENSOR)
    message.addType(asTensor(value));
  else if (value.kind == QUENCH_LIST)
    message << "a list of length " << asSequence(value)->length;
  else if (value.kind == QUENCH_NONE)
    message << "None";
  else
    message << "a value";
}

void FormChecker::check(Value value, Record form, Record path) {
  misfitDepth = 0;
  isMisfitShared = false;
  if (instance->failed || fits(value, form) || instance->failed)
    return;
  Text &message = instance->fail() << "attribute '" << path << "' of the saved state ";
  if (misfit.kind == kReference)
    addEscaped(message << "refers to the model's '", asSequence(misfit)->items[0])
        << "', which this compilation does not hold in that form";
  else if (isMisfitShared)
    message << "shares a container that this compilation never shares";
  else {
    describe(message << "holds ", misfit);
    message << ", of a type that this compilation never stores there";
  }
  message << "; compile the methods and types that made the state";
}

void FormChecker::checkSlots() {
  Attributes attributes(instance);
  Record all = attributes.root[Root::Attributes], named = attributes.root[Root::Named];
  for (int64_t i = 0; i < all.count(); ++i)
    if (int64_t slot = all[i].number(Attribute::Slot); slot != kNoSlot)
      check(attributes.slot(slot), all[i][Attribute::Form], all[i][kPath]);
  for (int64_t i = 0; i < named.count(); ++i)
    if (Record node = named[i]; node.kind() == QUENCH_LIST || node.kind() == QUENCH_DICT)
      if (int64_t slot = node.number(SavedContainer::Slot); slot != kNoSlot)
        check(attributes.slot(slot), node[SavedContainer::Form], node[kPath]);
}

} // namespace quench::runtime
