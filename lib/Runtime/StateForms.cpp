#include "lib/Runtime/StateForms.h"

#include "lib/Runtime/Instance.h"

namespace quench::runtime {
namespace {

struct Form {
  int64_t word(int64_t index) const {
    int64_t number = 0;
    __builtin_memcpy(&number, all + (place + index) * sizeof number, sizeof number);
    return number;
  }
  int64_t kind() const { return word(0); }
  int64_t detail() const { return word(1); }
  int64_t count() const { return word(2); }
  int64_t number(int64_t index) const { return word(kFormHeader + index); }
  Form operator[](int64_t index) const { return {all, number(index)}; }

  const char *all;
  int64_t place;
};

bool isNamed(Value key, Form name) {
  bool same = key.kind == QUENCH_STRING && asString(key)->length == name.count();
  for (int64_t i = 0; same && i < name.count(); ++i)
    same = static_cast<unsigned char>(asString(key)->bytes()[i]) == name.number(i);
  return same;
}

class Checker {
public:
  explicit Checker(Instance *instance)
      : instance(instance), forms(newDictionary(instance, nullptr, 0)) {}
  Checker(const Checker &) = delete;
  Checker &operator=(const Checker &) = delete;
  ~Checker() { release(instance, of(forms)); }

  bool fits(Value value, Form form) {
    if (form.kind() == kUnionForm) {
      for (int64_t i = 0; i < form.count(); ++i)
        if (fits(value, form[i]))
          return true;
      return false;
    }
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

private:
  /// With two forms, the code could put an item in under one, and take it out under the other.
  bool containerFits(Sequence *container, Form form) {
    Value key = ofInt(reinterpret_cast<intptr_t>(container));
    if (Value *known = lookUp(forms, key))
      return known->as.integer == form.place;
    return itemsFit(container, form) && assign(instance, forms, key, ofInt(form.place));
  }

  bool itemsFit(Sequence *sequence, Form form) {
    int64_t length = sequence->length;
    bool isList = sequence->kind == QUENCH_LIST, isDictionary = sequence->kind == QUENCH_DICT;
    bool all = isList ? length >= form.number(0) && length <= form.number(1)
                      : isDictionary || length == form.count();
    for (int64_t i = 0; all && i < length; i += isDictionary ? 2 : 1)
      all = isDictionary ? entryFits(sequence->items[i], sequence->items[i + 1], form)
                         : fits(sequence->items[i], form[isList ? 2 : i]);
    return all;
  }

  bool entryFits(Value key, Value value, Form dictionary) {
    for (int64_t i = 2; i < dictionary.count(); i += 2)
      if (isNamed(key, dictionary[i]) && fits(value, dictionary[i + 1]))
        return true;
    return fits(key, dictionary[0]) && fits(value, dictionary[1]);
  }

  Instance *instance;
  Sequence *forms; ///< Of the containers that are known to fit, by their addresses.
};

bool hasSameType(Value value, Value tensor) {
  bool same = value.kind == tensor.kind && value.detail == tensor.detail;
  for (int32_t d = 0; same && d < asTensor(tensor)->rank(); ++d)
    same = asTensor(value)->dimensions()[d].size == asTensor(tensor)->dimensions()[d].size;
  return same;
}

} // namespace

bool fitsStateForms(Instance *instance, const Value *slots) {
  Checker checker(instance);
  Form all{instance->stateForms, 0};
  int64_t described = all.all ? all.count() : 0;
  // The slots after those hold weights that are written, whose types never change.
  for (int64_t slot = 0; slot < quench_model.stateSlots; ++slot)
    if (!(slot < described ? checker.fits(slots[slot], all[slot])
                           : hasSameType(slots[slot], instance->state[slot])))
      return false;
  return true;
}

/// Takes a constant, which lives as long as the model.
QUENCH_SERVICE(describe_state) {
  instance->stateForms = asString(args[0])->bytes();
  return kNone;
}

} // namespace quench::runtime
