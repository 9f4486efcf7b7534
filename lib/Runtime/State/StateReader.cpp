#include "lib/Runtime/State/SavedState.h"

namespace quench::runtime {

using namespace description;

StateReader::StateReader(Instance *instance, const char *bytes, int64_t count, bool isFormat1)
    : objects(instance), referenced(instance), instance(instance), attributes(instance),
      next(bytes), left(count), isFormat1(isFormat1) {
  fingerprint = word();
  attributes.isSameModel = fingerprint == attributes.root.number(Root::Fingerprint);
}

StateReader::~StateReader() {
  for (Made &made : objects)
    release(instance, made.value);
}

Sequence *StateReader::read(int32_t kind) {
  int64_t height = 0;
  Value all = value(0, height);
  return require(left == 0 && all.kind == kind) ? asSequence(all) : nullptr;
}

bool StateReader::require(bool holds) {
  if (!holds && !instance->failed)
    instance->fail(kDamagedState);
  return !instance->failed;
}

const char *StateReader::take(int64_t count) {
  if (!require(count >= 0 && count <= left))
    return nullptr;
  left -= count;
  return (next += count) - count;
}

int64_t StateReader::word() {
  int64_t bits = 0;
  if (const char *bytes = take(sizeof bits))
    __builtin_memcpy(&bits, bytes, sizeof bits);
  return bits;
}

int64_t StateReader::number() {
  if (isFormat1)
    return word();
  uint64_t bits = 0;
  for (int shift = 0; require(shift < 64); shift += 7) {
    const char *byte = take(1);
    if (!byte)
      break;
    bits |= static_cast<uint64_t>(*byte & 0x7f) << shift;
    if (!(*byte & 0x80))
      return static_cast<int64_t>(bits >> 1 ^ -(bits & 1));
  }
  return 0;
}

/// Raises `height` to how deeply the value nests, which a later mention can add to as well.
Value StateReader::value(int64_t depth, int64_t &height, bool isMemory) {
  int64_t kind = number(), detail = number(), payload = number();
  bool isKnown = isFormat1 ? kind <= QUENCH_COMPLEX : kind <= kReference && kind != QUENCH_MODULE;
  if (!require((isMemory ? kind == kMemory : kind >= QUENCH_NONE && isKnown) &&
               detail == static_cast<int32_t>(detail) && depth <= kMaxStateDepth))
    return kNone;
  Value header{static_cast<int32_t>(kind), static_cast<int32_t>(detail), {payload}};
  if (!isMemory && !isObject(header))
    return header;
  if (payload == objects.size() && objects.grow(1)) {
    int64_t below = 0;
    Value made = contents(header, depth + 1, below);
    objects[payload] = {made, header.kind, below + 1};
  }
  if (!require(payload >= 0 && payload < objects.size()))
    return kNone;
  Made found = objects[payload];
  height = found.height > height ? found.height : height;
  return require(found.kind == kind && found.height > 0 && found.height <= kMaxStateDepth)
             ? found.value
             : kNone;
}

Value StateReader::contents(Value header, int64_t depth, int64_t &height) {
  if (header.kind == kMemory)
    return of(memory());
  if (header.kind == QUENCH_TENSOR)
    return of(tensor(header.detail, depth));
  if (header.kind == kReference)
    return reference(depth, height);
  if (header.kind == QUENCH_STRING) {
    int64_t length = number();
    const char *bytes = take(length);
    return bytes ? of(newString(instance, bytes, length)) : kNone;
  }
  if (header.kind == QUENCH_OBJECT && !isFormat1) {
    Value name = value(depth, height);
    if (!require(name.kind == QUENCH_STRING))
      return kNone;
    Record type = attributes.find(Root::Named, name);
    if (!type || type.kind() != QUENCH_OBJECT) {
      addEscaped(
          instance->fail() << "the state was saved from another model: this one has no class ",
          name);
      return kNone;
    }
    header.detail = type.detail();
  }
  return of(sequence(header, depth, height));
}

Tensor *StateReader::memory() {
  Dimension all{number(), 1};
  if (!require(all.size >= 0 && all.size <= (isFormat1 ? left : kMaxSize)))
    return nullptr;
  // The runs are checked first, so that damaged ones cost no memory.
  auto forRuns = [&](auto use) {
    for (int64_t end = 0; end < all.size;) {
      int64_t skipped = isFormat1 ? 0 : number(), count = isFormat1 ? all.size : number();
      const char *bytes = take(count);
      if (!require(count > 0 && skipped >= 0 && skipped <= all.size - end - count))
        return;
      use(end, skipped, bytes, count);
      end += skipped + count;
    }
  };
  const char *first = next;
  forRuns([](auto...) {});
  Tensor *made = instance->failed ? nullptr : newTensor(instance, tensorDetail(QUENCH_U8, 1), &all);
  if (!made)
    return nullptr;
  left += next - first;
  next = first;
  forRuns([&](int64_t end, int64_t skipped, const char *bytes, int64_t count) {
    __builtin_memset(made->data + end, 0, skipped);
    __builtin_memcpy(made->data + end + skipped, bytes, count);
  });
  device::filled(instance, made);
  return made;
}

Tensor *StateReader::tensor(int32_t detail, int64_t depth) {
  int64_t height = 0;
  Tensor *memory = asTensor(value(depth, height, /*isMemory=*/true));
  int64_t offset = number();
  if (!require(isTensorDetail(detail)))
    return nullptr;
  Dimension dimensions[QUENCH_MAX_RANK];
  bool isEmpty = false;
  for (int32_t d = 0; d < detail >> 8; ++d) {
    dimensions[d] = {number(), number()};
    require(dimensions[d].size >= 0 && dimensions[d].size <= kMaxSize);
    isEmpty |= dimensions[d].size == 0;
  }
  if (instance->failed ||
      !require(isEmpty || liesWithin(dimensions, detail, offset, memory->dimensions()->size)))
    return nullptr;
  return newAlias(instance, memory, memory->data + (isEmpty ? 0 : offset), detail, dimensions);
}

Sequence *StateReader::sequence(Value header, int64_t depth, int64_t &height) {
  int64_t length = number();
  bool isDictionary = header.kind == QUENCH_DICT, isComplex = header.kind == QUENCH_COMPLEX;
  if (!require(length >= 0 && !(isDictionary && length % 2) && !(isComplex && length != 2)))
    return nullptr;
  Sequence *made = newSequence(instance, header.kind, nullptr, 0);
  for (int64_t i = 0; i < length && !instance->failed; i += isDictionary ? 2 : 1) {
    Value item = value(depth, height);
    if (!isDictionary && require(!isComplex || item.kind == QUENCH_FLOAT))
      append(instance, made, item);
    else if (require(item.kind <= QUENCH_STRING || item.kind >= QUENCH_COMPLEX))
      assign(instance, made, item, value(depth, height));
  }
  if (made) {
    made->detail = header.detail;
    made->isChanged = true;
  }
  return made;
}

/// What this compilation does not hold stays a reference, which only matters if the code needs it.
Value StateReader::reference(int64_t depth, int64_t &height) {
  Owned all(instance, of(sequence({kReference}, depth, height)));
  Sequence *parts = asSequence(all.value);
  if (instance->failed || !require(parts->length > 0))
    return kNone;
  for (int64_t i = 0; i < parts->length; ++i)
    if (!require(parts->items[i].kind == (i == 0 ? QUENCH_STRING : QUENCH_INT)))
      return kNone;
  if (Record node = attributes.find(Root::Named, parts->items[0]))
    holdsAny(node, [&](Record part) {
      referenced.set(part.kind() == QUENCH_TENSOR ? part.number(SavedTensor::Region) : part.index,
                     kNone);
      return false;
    });
  Value own = attributes.resolve(parts);
  return own.kind == QUENCH_NONE ? retain(all.value) : own;
}

} // namespace quench::runtime
