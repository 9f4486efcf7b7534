// Makes objects from dictionaries of their fields, and finds enum members by their names. An object
// is always a copy, as LibTorch makes one of a Python object.
#include "lib/Runtime/Core/Arguments.h"
#include "lib/Runtime/Core/Scratch.h"

namespace quench::runtime {
namespace {

bool isClass(const TypeNode *type) {
  return type->form == TypeNode::Object || type->form == TypeNode::Enum;
}

const Value *entryOf(Value value, const char *key) {
  for (int64_t i = 0; value.kind == QUENCH_DICT && i < asSequence(value)->length; i += 2)
    if (isText(asSequence(value)->items[i], key))
      return asSequence(value)->items + i + 1;
  return nullptr;
}

const char *lastPart(const char *name) {
  for (const char *letter = name; *letter; ++letter)
    name = *letter == '.' ? letter + 1 : name;
  return name;
}

/// How surely a value is meant for a type. The same class may be in another Python module by now.
enum class Claim { FullName, LastName, AsItIs, Unnamed, Other };

Claim claimOf(const TypeNode *type, Value value) {
  if (!isClass(type))
    return Claim::AsItIs;
  const Value *name = entryOf(value, QUENCH_CLASS_KEY);
  if (!name || name->kind != QUENCH_STRING)
    return Claim::Unnamed;
  if (isText(*name, type->text))
    return Claim::FullName;
  bool isAlike = __builtin_strcmp(lastPart(asString(*name)->bytes()), lastPart(type->text)) == 0;
  return isAlike ? Claim::LastName : Claim::Other;
}

Value member(const TypeNode *type, Value value) {
  const Value *name = value.kind == QUENCH_DICT ? entryOf(value, "name") : &value;
  for (const TypeNode *each = type + 1, *end = after(type); name && each < end; ++each)
    if (isText(*name, each->text))
      return {QUENCH_MODULE, static_cast<int32_t>(each->value), {0}};
  return retain(value);
}

Value object(Instance *instance, const TypeNode *type, Value value) {
  // A saved object that a call has returned.
  Owned given(instance, quench_model.attributes &&
                                (value.kind == QUENCH_MODULE || value.kind == QUENCH_OBJECT)
                            ? readFields(instance, value)
                            : retain(value));
  Claim claim = claimOf(type, given.value);
  // A Python object may have more attributes than its class has fields.
  if (given.value.kind != QUENCH_DICT || claim == Claim::Other ||
      (claim == Claim::Unnamed && asSequence(given.value)->length != 2 * type->children))
    return retain(value);
  Owned made(instance, of(newSequence(instance, QUENCH_OBJECT, nullptr, 0)));
  for (const TypeNode *field = type + 1, *end = after(type); field < end; field = after(field)) {
    const Value *entry = entryOf(given.value, field->text);
    if (!entry || instance->failed)
      return retain(value);
    append(instance, asSequence(made.value),
           Owned(instance, withObjects(instance, field + 1, *entry)).value);
  }
  if (instance->failed)
    return kNone;
  asSequence(made.value)->detail = static_cast<int32_t>(type->value);
  return of(retain(asSequence(made.value)));
}

Value firstThatFits(Instance *instance, const TypeNode *type, Value value) {
  constexpr struct {
    Claim claim;
    bool widen;
  } kRounds[] = {{Claim::FullName, true},
                 {Claim::LastName, true},
                 {Claim::AsItIs, false},
                 {Claim::AsItIs, true},
                 {Claim::Unnamed, true}};
  for (auto [claim, widen] : kRounds)
    for (const TypeNode *next = type + 1, *end = after(type); next < end; next = after(next)) {
      if (claimOf(next, value) != claim)
        continue;
      Owned made(instance, withObjects(instance, next, value));
      if (instance->failed || matchesAlone(next, made.value, widen))
        return retain(made.value);
    }
  return retain(value);
}

/// Null for what the type has no place for.
const TypeNode *typeOfItem(const TypeNode *type, Sequence *container, int64_t index) {
  bool isRecord = type->form == TypeNode::Record;
  int64_t place = type->children ? index % type->children : 0;
  for (const TypeNode *child = type + 1, *end = after(type); child < end; child = after(child))
    if (isRecord ? index % 2 && isText(container->items[index - 1], child->text) : place-- == 0)
      return isRecord ? child + 1 : child;
  return nullptr;
}

Value container(Instance *instance, const TypeNode *type, Value value) {
  Sequence *given = asSequence(value);
  Sequence *copy = value.kind == QUENCH_DICT
                       ? newDictionary(instance, given->items, given->length)
                       : newSequence(instance, value.kind, given->items, given->length);
  for (int64_t i = 0; !instance->failed && i < copy->length; ++i)
    if (const TypeNode *item = typeOfItem(type, copy, i);
        item && (value.kind != QUENCH_DICT || i % 2)) {
      Owned old(instance, copy->items[i]);
      copy->items[i] = withObjects(instance, item, old.value);
    }
  return of(copy);
}

} // namespace

bool hasClasses(const TypeNode *type) {
  for (const TypeNode *end = after(type); type < end; ++type)
    if (isClass(type))
      return true;
  return false;
}

Value withObjects(Instance *instance, const TypeNode *type, Value value) {
  switch (type->form) {
  case TypeNode::Enum:
    return claimOf(type, value) == Claim::Other ? retain(value) : member(type, value);
  case TypeNode::Object:
    return object(instance, type, value);
  case TypeNode::Union:
    return firstThatFits(instance, type, value);
  case TypeNode::List:
  case TypeNode::Tuple:
  case TypeNode::Dict:
  case TypeNode::Record:
    if (value.kind >= QUENCH_LIST && value.kind <= QUENCH_DICT)
      return container(instance, type, value);
    [[fallthrough]];
  default:
    return retain(value);
  }
}

} // namespace quench::runtime
