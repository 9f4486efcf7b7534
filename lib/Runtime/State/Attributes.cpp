#include "lib/Runtime/State/Attributes.h"

namespace quench::runtime {

using namespace description;

static int64_t compare(String *string, Record text) {
  int64_t common = string->length < text.count() ? string->length : text.count();
  int order = __builtin_memcmp(string->bytes(), text.bytes(), common);
  return order != 0 ? order : string->length - text.count();
}

bool isText(Value value, Record text) {
  return value.kind == QUENCH_STRING && compare(asString(value), text) == 0;
}

Value newText(Instance *instance, Record text) {
  return of(newString(instance, text.bytes(), text.count()));
}

Text &addEscaped(Text &message, Value string) {
  constexpr const char *kDigits = "0123456789abcdef";
  for (int64_t i = 0; i < asString(string)->length; ++i) {
    auto byte = static_cast<unsigned char>(asString(string)->bytes()[i]);
    if (byte >= ' ' && byte <= '~')
      message.add(asString(string)->bytes() + i, 1);
    else
      (message << "\\x").add(kDigits + byte / 16, 1).add(kDigits + byte % 16, 1);
  }
  return message;
}

Attributes::Attributes(Instance *instance)
    : root{asString(instance->state[quench_model.stateSlots - kDescriptionSlot])->bytes()},
      instance(instance) {}

Record Attributes::find(int64_t table, Value path) const {
  if (path.kind != QUENCH_STRING || (!isSameModel && asString(path)->bytes()[0] == kUnnamed))
    return {};
  Record rows = root[table];
  for (int64_t low = 0, high = rows.count(); low < high;) {
    int64_t middle = (low + high) / 2, order = compare(asString(path), rows[middle][kPath]);
    if (order == 0)
      return rows[middle];
    order < 0 ? high = middle : low = middle + 1;
  }
  return {};
}

int64_t Attributes::firstFlag() const { return root[Root::Slots].number(Slots::FirstFlag); }

Tensor *Attributes::storageAt(int64_t storage, int64_t which) const {
  int64_t number = root[Root::Slots].number(Slots::Storages + 2 * storage + which);
  return number == kNoSlot ? nullptr : asTensor(slot(number));
}

Tensor *Attributes::memoryOf(int64_t storage) const {
  return copyOf(storage) ? copyOf(storage) : originalOf(storage);
}

static bool isContainer(Record node) {
  return node.kind() == QUENCH_LIST || node.kind() == QUENCH_DICT;
}

Sequence *Attributes::containerOf(Record node) const {
  bool hasSlot = isContainer(node) && node.number(SavedContainer::Slot) != kNoSlot;
  return hasSlot ? asSequence(slot(node.number(SavedContainer::Slot))) : nullptr;
}

bool Attributes::isMutable(Record node) const {
  if (node.kind() == QUENCH_TENSOR)
    return node[SavedTensor::Region] && copyOf(node[SavedTensor::Region].detail());
  return containerOf(node) && node.number(SavedContainer::IsDynamic);
}

Value Attributes::valueOf(Record node) const {
  if (node.kind() == QUENCH_MODULE)
    return {QUENCH_MODULE, node.detail(), {0}};
  if (node.kind() != QUENCH_TENSOR)
    return retain(of(containerOf(node)));
  Record region = node[SavedTensor::Region];
  Tensor *memory = region ? memoryOf(region.detail()) : nullptr;
  if (node.count() <= SavedTensor::Offset || (region && !memory))
    return kNone;
  Dimension dimensions[QUENCH_MAX_RANK];
  for (int32_t d = 0; d < node.detail() >> 8; ++d)
    dimensions[d] = dimensionOf(node, d);
  if (!region)
    return of(newTensor(instance, node.detail(), dimensions));
  return of(newAlias(instance, memory, memory->data + node.number(SavedTensor::Offset),
                     node.detail(), dimensions));
}

Value Attributes::resolve(Sequence *reference) const {
  Record node = find(Root::Named, reference->items[0]);
  if (!node || reference->length == 1)
    return node ? valueOf(node) : kNone;
  enum : int64_t { Layout = 1, Detail, Offset, Dimensions };
  auto number = [&](int64_t index) { return reference->items[index].as.integer; };
  Record region = node.kind() == QUENCH_TENSOR ? node[SavedTensor::Region] : Record();
  Tensor *memory = region ? memoryOf(region.detail()) : nullptr;
  if (!memory || reference->length < Dimensions ||
      number(Layout) != region.number(Region::Layout) || !isTensorDetail(number(Detail)) ||
      reference->length != Dimensions + 2 * (number(Detail) >> 8))
    return kNone;
  auto detail = static_cast<int32_t>(number(Detail));
  Dimension dimensions[QUENCH_MAX_RANK];
  for (int64_t d = 0; d < detail >> 8; ++d)
    dimensions[d] = {number(Dimensions + 2 * d), number(Dimensions + 2 * d + 1)};
  int64_t begin = region.number(Region::Begin);
  if (!liesWithin(dimensions, detail, number(Offset), region.number(Region::End) - begin))
    return kNone;
  return of(newAlias(instance, memory, memory->data + begin + number(Offset), detail, dimensions));
}

// A tensor has no other use for `context` unless it has a `done`.
void noteWrite(Tensor *tensor) {
  if (Tensor *owner = ownerOf(tensor); owner->references > 0 && !owner->done)
    owner->context = owner;
}

bool wasWritten(Tensor *tensor) { return ownerOf(tensor)->context; }

QUENCH_SERVICE(note_write) {
  noteWrite(asTensor(args[0]));
  return kNone;
}

int64_t firstItemOf(Record node) {
  if (node.kind() == QUENCH_TUPLE || node.kind() == QUENCH_COMPLEX)
    return 0;
  return isContainer(node) ? SavedContainer::Items : node.count();
}

Dimension dimensionOf(Record tensor, int32_t d) {
  int64_t operand = SavedTensor::Dimensions + int64_t{2} * d;
  return {tensor.number(operand), tensor.number(operand + 1)};
}

bool hasSizesOf(Tensor *tensor, Record node) {
  bool same = tensor->detail == node.detail() && node.count() > SavedTensor::Offset;
  for (int32_t d = 0; same && d < tensor->rank(); ++d)
    same = tensor->dimensions()[d].size == dimensionOf(node, d).size;
  return same;
}

bool hasLayoutOf(Tensor *tensor, Record node) {
  bool same = hasSizesOf(tensor, node);
  for (int32_t d = 0; same && d < tensor->rank(); ++d)
    same = tensor->dimensions()[d].size == 1 ||
           tensor->dimensions()[d].stride == dimensionOf(node, d).stride;
  return same;
}

bool isTensorDetail(int64_t detail) {
  return detail >= 0 && detail >> 8 <= QUENCH_MAX_RANK &&
         elementBytes(static_cast<int32_t>(detail & 0xff));
}

bool liesWithin(const Dimension *dimensions, int32_t detail, int64_t offset, int64_t bytes) {
  int64_t width = elementBytes(detail & 0xff), count = 1, begin = offset, end = offset;
  bool overflows = __builtin_add_overflow(end, width, &end);
  for (int32_t d = 0; d < detail >> 8; ++d) {
    auto [size, stride] = dimensions[d];
    int64_t reach = 0, &side = stride < 0 ? begin : end;
    overflows |= size < 1 || size > kMaxSize || __builtin_mul_overflow(count, size, &count) ||
                 __builtin_mul_overflow((size - 1) * width, stride, &reach) ||
                 __builtin_add_overflow(side, reach, &side);
  }
  return !overflows && count <= kMaxSize && begin >= 0 && end <= bytes;
}

} // namespace quench::runtime
