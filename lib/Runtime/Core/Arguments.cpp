#include "lib/Runtime/Core/Arguments.h"

#include "lib/Runtime/Core/Scratch.h"

namespace quench::runtime {

const TypeNode *after(const TypeNode *node) {
  for (int64_t left = 1; left > 0; ++node)
    left += node->children - 1;
  return node;
}

bool isText(Value value, const char *text) {
  return value.kind == QUENCH_STRING &&
         asString(value)->length == static_cast<int64_t>(__builtin_strlen(text)) &&
         __builtin_strcmp(asString(value)->bytes(), text) == 0;
}

namespace {

class Matcher {
public:
  bool matches(const TypeNode *type, Value &value, bool widen = true) {
    switch (type->form) {
    case TypeNode::Exact:
      if (widen && value.kind >= QUENCH_BOOL && value.kind < type->value &&
          type->value <= QUENCH_FLOAT)
        value = type->value == QUENCH_INT ? ofInt(value.as.integer)
                                          : ofReal(static_cast<double>(value.as.integer));
      return value.kind == type->value && (value.kind != QUENCH_DEVICE || value.detail == 0);
    case TypeNode::Tensor:
      return value.kind == QUENCH_TENSOR && matchesTensor(type, asTensor(value));
    case TypeNode::List:
      return value.kind == QUENCH_LIST && matchesInTurn(type, asSequence(value), widen);
    case TypeNode::Dict:
      return value.kind == QUENCH_DICT && matchesInTurn(type, asSequence(value), widen);
    case TypeNode::Tuple:
      return value.kind == QUENCH_TUPLE && value.detail == type->children &&
             matchesInTurn(type, asSequence(value), widen);
    case TypeNode::Record:
      return value.kind == QUENCH_DICT && matchesRecord(type, asSequence(value), widen);
    case TypeNode::Object:
      return value.kind == QUENCH_OBJECT && value.detail == type->value &&
             matchesInTurn(type, asSequence(value), widen);
    case TypeNode::Field:
      return matches(type + 1, value, widen);
    case TypeNode::Member:
      return value.kind == QUENCH_MODULE && value.detail == type->value;
    default:
      return matchesMember(type, value, false) || (widen && matchesMember(type, value, true));
    }
  }

  /// Says which name the last mismatch was about, if any.
  void explain(Text &message) const {
    if (conflict)
      message << " (" << conflict->text << " is already " << sizes[conflict->value] << ")";
  }

private:
  bool matchesTensor(const TypeNode *type, Tensor *tensor) {
    if (tensor->detail != tensorDetail(static_cast<int32_t>(type->value), type->children))
      return false;
    for (int32_t d = 0; d < tensor->rank(); ++d) {
      const TypeNode &wanted = type[1 + d];
      int64_t size = tensor->dimensions()[d].size;
      if (wanted.form == TypeNode::FixedSize && size != wanted.value)
        return false;
      if (wanted.form != TypeNode::NamedSize)
        continue;
      if ((named >> wanted.value & 1) && sizes[wanted.value] != size) {
        conflict = &wanted;
        return false;
      }
      named |= uint64_t{1} << wanted.value;
      sizes[wanted.value] = size;
    }
    return true;
  }

  /// The items take the type's children in turn, over and over.
  bool matchesInTurn(const TypeNode *type, Sequence *sequence, bool widen) {
    const TypeNode *child = nullptr;
    for (int64_t i = 0; i < sequence->length; ++i) {
      child = i % type->children == 0 ? type + 1 : after(child);
      bool isKey = type->form == TypeNode::Dict && i % 2 == 0; // Its hash must not change.
      if (!matches(child, sequence->items[i], widen && !isKey))
        return false;
    }
    return true;
  }

  bool matchesRecord(const TypeNode *type, Sequence *dictionary, bool widen) {
    if (dictionary->length != 2 * type->children)
      return false;
    for (const TypeNode *field = type + 1, *end = after(type); field < end; field = after(field)) {
      int64_t i = 0;
      while (i < dictionary->length && !isText(dictionary->items[i], field->text))
        i += 2;
      if (i == dictionary->length || !matches(field + 1, dictionary->items[i + 1], widen))
        return false;
    }
    return true;
  }

  bool matchesMember(const TypeNode *type, Value &value, bool widen) {
    for (const TypeNode *next = type + 1, *end = after(type); next < end; next = after(next)) {
      uint64_t before = named;
      if (matches(next, value, widen))
        return true;
      named = before;
    }
    return false;
  }

  uint64_t named = 0; ///< A bit for each name whose size has been seen.
  int64_t sizes[kMaxSizeNames];
  const TypeNode *conflict = nullptr;
};

/// Not every caller has a value for the CPU, so its name will do. None gives a device's default.
bool matchesAsDevice(const TypeNode *type, const QuenchParameter &parameter, Value &argument) {
  Value cpu{QUENCH_DEVICE};
  bool isLeftOut = argument.kind == QUENCH_NONE && parameter.has_default;
  if (!(isLeftOut || isText(argument, "cpu")) || !Matcher().matches(type, cpu))
    return false;
  argument = isLeftOut ? Value{QUENCH_DEFAULT} : cpu;
  return true;
}

void describe(Text &text, Value value) {
  constexpr const char *names[] = {"None",   "bool",     "int",  "float",     "nothing",
                                   "Device", "a module", "?",    "",          "str",
                                   "List",   "Tuple",    "Dict", "an object", "complex"};
  constexpr int64_t kMaxItems = 8;
  if (value.kind == QUENCH_TENSOR) {
    text.addType(asTensor(value));
    return;
  }
  text << (value.kind >= 0 && value.kind <= QUENCH_COMPLEX ? names[value.kind] : "?");
  if (value.kind < QUENCH_LIST || value.kind > QUENCH_DICT)
    return;
  Sequence *sequence = asSequence(value);
  text << "[";
  for (int64_t i = 0; i < sequence->length && i < kMaxItems; ++i) {
    text << (i ? "," : "");
    if (value.kind == QUENCH_DICT)
      text << sequence->items[i++] << ":";
    describe(text, sequence->items[i]);
  }
  text << (sequence->length > kMaxItems ? ",...]" : "]");
}

} // namespace

bool matchesAlone(const TypeNode *type, Value value, bool widen) {
  return Matcher().matches(type, value, widen);
}

Value checkArguments(Instance *instance, const Method &method, Value *arguments) {
  Matcher matcher;
  Sequence *made = nullptr;
  const TypeNode *type = method.types;
  for (int64_t i = 0; i < method.signature.parameter_count; ++i, type = after(type)) {
    const QuenchParameter &parameter = method.signature.parameters[i];
    Value given = arguments[i];
    if (hasClasses(type) && (made || (made = newSequence(instance, QUENCH_LIST, nullptr, 0)))) {
      Owned own(instance, withObjects(instance, type, given));
      append(instance, made, arguments[i] = own.value);
    }
    if (instance->failed)
      break;
    if (arguments[i].kind == QUENCH_DEFAULT ? parameter.has_default
                                            : matcher.matches(type, arguments[i]))
      continue;
    if (matchesAsDevice(type, parameter, arguments[i]))
      continue;
    Text &message = instance->fail();
    message << "argument '" << parameter.name << "' of " << method.signature.name << ": expected "
            << parameter.type << ", got ";
    describe(message, given);
    matcher.explain(message);
    break;
  }
  return of(made);
}

} // namespace quench::runtime
