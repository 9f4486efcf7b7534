// Loads a saved state: starts from the model's own initial state, and gives each attribute of the
// saved one its value in whatever way this compilation keeps it.
//
//   in a slot     the value takes its place, if it has a form that the code expects
//   not at all    the value is passed on to the next save
//   as a constant the value must equal it, but for the tensors and containers within it that the
//                 code changes in place. Those are *bound*: they take the value's contents, and
//                 whatever shared memory with the value then shares it with them.
#include "lib/Runtime/State/SavedState.h"
#include "lib/Runtime/State/StateForms.h"

namespace quench::runtime {
namespace {

using namespace description;

void copyElements(char *to, Record node, const char *from, Tensor *source, int32_t d = 0) {
  int64_t width = elementBytes(source->dtype());
  if (d == source->rank()) {
    __builtin_memcpy(to, from, width);
    return;
  }
  auto [size, stride] = source->dimensions()[d];
  for (int64_t i = 0; i < size; ++i)
    copyElements(to + i * dimensionOf(node, d).stride * width, node, from + i * stride * width,
                 source, d + 1);
}

bool isSameTensor(Record a, Record b) {
  bool same = a.kind() == QUENCH_TENSOR && b.kind() == QUENCH_TENSOR && a[SavedTensor::Region] &&
              a.detail() == b.detail() && a.count() == b.count();
  for (int64_t i = SavedTensor::Region; same && i < a.count(); ++i)
    same = a.number(i) == b.number(i);
  return same;
}

class Loader {
public:
  Loader(Instance *instance, StateReader &reader)
      : instance(instance), reader(reader), attributes(instance), checker(instance),
        given(instance), viewCounts(instance), bound(instance), bindingOf(instance),
        bindings(instance) {
    attributes.isSameModel = reader.fingerprint == attributes.root.number(Root::Fingerprint);
  }

  void load() {
    Sequence *entries = reader.read(QUENCH_DICT);
    forLoadedTensors([&](Tensor *tensor) {
      const Value *count = viewCounts.at(tensor->owner);
      viewCounts.set(tensor->owner, ofInt(count ? count->as.integer + 1 : 1));
    });
    for (int64_t i = 0; !instance->failed && i < entries->length; i += 2)
      take(entries->items[i], entries->items[i + 1]);
    Record all = attributes.root[Root::Attributes];
    for (int64_t i = 0; !instance->failed && i < all.count(); ++i)
      checkUnwritten(all[i]);
    forLoadedTensors([&](Tensor *tensor) { moveIfBound(tensor); });
    checker.checkSlots();
  }

private:
  /// Loaded memory that lies in a storage's copy from here on.
  struct Binding {
    Tensor *storage;
    int64_t begin, end;
    Record onlyView;  ///< If its strides take the place of the loaded ones.
    int64_t previous; ///< In the same region, or -1.
  };

  template <typename Visit>
  void forLoadedTensors(const Visit &visit) {
    for (StateReader::Made &made : reader.objects)
      if (made.kind == QUENCH_TENSOR && !instance->failed)
        visit(asTensor(made.value));
  }

  void replace(Value &slot, Value value) {
    Owned old(instance, slot);
    slot = retain(value);
  }

  void take(Value path, Value value) {
    if (!reader.require(path.kind == QUENCH_STRING))
      return;
    Record attribute = attributes.find(Root::Attributes, path);
    if (attribute)
      given.set(attribute.index, value);
    if (value.kind == QUENCH_DEFAULT)
      return;
    if (!attribute) {
      Text &message = instance->fail() << "the state was saved from another model: ";
      addEscaped(message << "this one has no attribute '", path) << "' that could change";
    } else if (int64_t slot = attribute.number(Attribute::Slot); slot != kNoSlot) {
      replace(attributes.slot(slot), value);
      attributes.flagOf(slot) = kAssigned;
    } else if (!attribute.number(Attribute::IsRead)) {
      Value &all = attributes.passedOn();
      if (isObject(all) || isObject(all = of(newDictionary(instance, nullptr, 0))))
        assign(instance, asSequence(all), ofInt(attribute.index), value);
    } else if (!matches(value, attribute[Attribute::Initial]) && !instance->failed) {
      instance->fail() << "attribute '" << path
                       << "' of the saved state has changed in a way that no method of this "
                          "compilation changes it; compile the methods that made the state";
    }
  }

  bool matches(Value value, Record node) {
    if (instance->failed)
      return false;
    if (value.kind == kReference) {
      Record named = attributes.find(Root::Named, asSequence(value)->items[0]);
      return named && asSequence(value)->length == 1 &&
             (named.index == node.index || isSameTensor(named, node));
    }
    if (value.kind != node.kind() || value.detail != node.detail())
      return false;
    switch (value.kind) {
    case QUENCH_TENSOR:
      return tensorMatches(asTensor(value), node);
    case QUENCH_STRING:
      return isText(value, node[0]);
    case QUENCH_TUPLE:
    case QUENCH_COMPLEX:
      return itemsMatch(asSequence(value), node);
    case QUENCH_LIST:
    case QUENCH_DICT:
      return containerMatches(asSequence(value), node);
    default:
      return value.kind == QUENCH_MODULE || value.as.integer == node.number(0);
    }
  }

  bool itemsMatch(Sequence *sequence, Record node) {
    bool all = sequence->length == node.count() - firstItemOf(node);
    for (int64_t i = 0; all && i < sequence->length; ++i)
      all = matches(sequence->items[i], node[firstItemOf(node) + i]);
    return all;
  }

  bool containerMatches(Sequence *container, Record node) {
    if (const Value *earlier = bound.at(node.index))
      return asSequence(*earlier) == container;
    if (container == attributes.containerOf(node))
      return true;
    if (!container->isChanged || reader.referenced.at(node.index))
      return false;
    if (!attributes.isMutable(node) &&
        !(node.number(SavedContainer::HasItems) && itemsMatch(container, node)))
      return false;
    if (attributes.containerOf(node))
      replace(attributes.slot(node.number(SavedContainer::Slot)), of(container));
    else
      checker.exclude(container);
    bound.set(node.index, of(container));
    return true;
  }

  bool tensorMatches(Tensor *tensor, Record node) {
    if (!hasSizesOf(tensor, node))
      return false;
    Record region = node[SavedTensor::Region];
    if (!region)
      return true; // Both are empty.
    int64_t offset = node.number(SavedTensor::Offset);
    if (!viewCounts.at(tensor->owner)) {
      Tensor *own = attributes.memoryOf(region.detail());
      return own && tensor->data == own->data + offset && hasLayoutOf(tensor, node);
    }
    Tensor *storage = attributes.copyOf(region.detail()), *memory = tensor->owner;
    if (!storage || reader.referenced.at(region.index))
      return false;

    Binding binding{storage, offset - (tensor->data - memory->data)};
    binding.end = binding.begin + memory->dimensions()->size;
    if (!hasLayoutOf(tensor, node)) {
      Owned own(instance, attributes.valueOf(node));
      if (instance->failed || viewCounts.at(memory)->as.integer > 1)
        return false;
      binding = {storage, offset, offset + Span(asTensor(own.value)).end, node};
    }
    if (const Value *number = bindingOf.at(memory)) {
      const Binding &earlier = bindings[number->as.integer];
      return earlier.storage == storage && earlier.begin == binding.begin &&
             (binding.onlyView ? earlier.onlyView && isSameTensor(earlier.onlyView, node)
                               : !earlier.onlyView);
    }
    return bind(tensor, binding, region);
  }

  bool bind(Tensor *tensor, Binding binding, Record region) {
    if (binding.begin < region.number(Region::Begin) || binding.end > region.number(Region::End))
      return false;
    const Value *last = bound.at(region.index);
    binding.previous = last ? last->as.integer : -1;
    for (int64_t i = binding.previous; i >= 0; i = bindings[i].previous)
      if (bindings[i].begin < binding.end && binding.begin < bindings[i].end)
        return false;
    char *host = device::readable(instance, binding.storage);
    bindings.add(binding);
    if (instance->failed)
      return false;
    bound.set(region.index, ofInt(bindings.size() - 1));
    bindingOf.set(tensor->owner, ofInt(bindings.size() - 1));
    if (binding.onlyView)
      copyElements(host + binding.begin, binding.onlyView, tensor->data, tensor);
    else
      __builtin_memcpy(host + binding.begin, tensor->owner->data, binding.end - binding.begin);
    device::filled(instance, ownerOf(binding.storage));
    noteWrite(binding.storage);
    return true;
  }

  void moveIfBound(Tensor *tensor) {
    Tensor *memory = tensor->owner;
    const Value *number = bindingOf.at(memory);
    if (!number)
      return;
    const Binding &binding = bindings[number->as.integer];
    int64_t offset = binding.onlyView ? 0 : tensor->data - memory->data;
    tensor->data = binding.storage->data + binding.begin + offset;
    for (int32_t d = 0; binding.onlyView && d < tensor->rank(); ++d)
      tensor->dimensions()[d] = dimensionOf(binding.onlyView, d);
    setOwner(instance, tensor, ownerOf(binding.storage));
  }

  /// An attribute for which the saved state has no value must keep its initial one.
  void checkUnwritten(Record attribute) {
    const Value *value = given.at(attribute.index);
    if (value ? value->kind != QUENCH_DEFAULT : !attribute.number(Attribute::IsPinned))
      return;
    Record initial = attribute[Attribute::Initial];
    auto isMutable = [&](Record node) { return attributes.isMutable(node); };
    auto isBound = [&](Record node) {
      return bound.at(node.kind() == QUENCH_TENSOR ? node.number(SavedTensor::Region) : node.index);
    };
    if (!value && !attributes.isSameModel &&
        (attribute.number(Attribute::Slot) != kNoSlot || holdsAny(initial, isMutable)))
      instance->fail() << "the state was saved from another model: it has no attribute '"
                       << attribute[kPath] << "'";
    else if (holdsAny(initial, isBound))
      instance->fail() << "attribute '" << attribute[kPath]
                       << "' shares memory with another in this compilation, but not in the saved "
                          "state; compile the methods that made the state";
  }

  Instance *instance;
  StateReader &reader;
  Attributes attributes;
  FormChecker checker;
  Table given;      ///< The values of the saved state, by attribute.
  Table viewCounts; ///< By loaded memory.
  Table bound;      ///< A region's latest binding, or what a saved container has become.
  Table bindingOf;  ///< By loaded memory.
  Array<Binding> bindings;
};

/// Gives whether the bytes are a whole state of format 1, or fails if they are none of any format.
bool checkEnvelope(Instance *instance, const char *bytes, int64_t count) {
  constexpr int64_t kWord = sizeof(int64_t);
  auto isAt = [&](int64_t offset, int64_t word) {
    return __builtin_memcmp(bytes + offset, &word, kWord) == 0;
  };
  if (count < kWord || __builtin_memcmp(bytes, &kMagic, kWord - 1) != 0)
    instance->fail("this is not a saved state");
  else if (!isAt(0, kMagic) && !isAt(0, kFormat1Magic))
    instance->fail("this saved state has a newer format than the model; compile that again");
  else if (count < 3 * kWord || !isAt(count - kWord, checksumOf(bytes, count - kWord)))
    instance->fail(kDamagedState);
  return !instance->failed && isAt(0, kFormat1Magic);
}

} // namespace

void loadState(Instance *instance, const char *bytes, int64_t count) {
  bool isFormat1 = checkEnvelope(instance, bytes, count);
  Array<Value> earlier(instance);
  if (instance->failed || !earlier.grow(quench_model.stateSlots))
    return;
  auto exchange = [&](int64_t slot) {
    Value other = earlier[slot];
    earlier[slot] = instance->state[slot];
    instance->state[slot] = other;
  };
  Record warnings = Attributes(instance).root[Root::Warnings];
  for (int64_t slot = 0; slot < earlier.size(); ++slot)
    exchange(slot);
  Value nothing;
  quench_model.initialize(instance, nullptr, &nothing);
  if (!instance->failed) {
    for (int64_t i = 0; i < warnings.count(); ++i)
      instance->state[warnings.number(i)] = retain(earlier[warnings.number(i)]);
    constexpr int64_t kWord = sizeof(int64_t);
    StateReader reader(instance, bytes + kWord, count - 2 * kWord, isFormat1);
    isFormat1 ? migrateState(instance, reader) : Loader(instance, reader).load();
  }
  for (int64_t slot = 0; slot < earlier.size(); ++slot) {
    if (instance->failed)
      exchange(slot);
    release(instance, earlier[slot]);
  }
}

} // namespace quench::runtime
