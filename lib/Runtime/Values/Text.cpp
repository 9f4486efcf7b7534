#include "lib/Runtime/Values/Handles.h"
#include "lib/Runtime/Values/TensorTable.h"

namespace quench::runtime {

Text &Text::add(const char *text, size_t count) {
  if (!exhausted && length + count >= capacity) {
    capacity = 2 * (length + count) + 64;
    auto *larger = static_cast<char *>(instance->heap.allocate(capacity));
    if (larger && bytes)
      __builtin_memcpy(larger, bytes, length);
    instance->heap.free(bytes);
    bytes = larger;
    exhausted = !larger;
  }
  if (!exhausted) {
    __builtin_memcpy(bytes + length, text, count);
    length += count;
    bytes[length] = 0;
  }
  return *this;
}

void Text::clear() {
  instance->heap.free(bytes);
  bytes = nullptr;
  length = capacity = 0;
  exhausted = false;
}

bool Text::checkWhole() const {
  if (exhausted && !instance->failed)
    instance->failForMemory();
  return !instance->failed;
}

Value Text::toString() const {
  return checkWhole() ? of(newString(instance, data(), static_cast<int64_t>(length))) : kNone;
}

Text &Text::operator<<(int64_t integer) {
  char digits[20];
  char *first = digits + sizeof digits;
  uint64_t rest = integer < 0 ? -static_cast<uint64_t>(integer) : integer;
  do
    *--first = static_cast<char>('0' + rest % 10);
  while (rest /= 10);
  return (*this << (integer < 0 ? "-" : "")).add(first, digits + sizeof digits - first);
}

void Text::addReal(double real, int digits) {
  if (__builtin_fabs(real) < 0x1p63 && real == static_cast<double>(static_cast<int64_t>(real))) {
    *this << static_cast<int64_t>(real) << ".";
    return;
  }
  char text[32];
  add(text, platform::formatReal(real, digits, text));
}

void Text::addComplex(double real, double imaginary, int digits) {
  addReal(real, digits);
  (*this << (imaginary < 0 ? "-" : "+")).addReal(__builtin_fabs(imaginary), digits);
  *this << "j";
}

void Text::addItems(Sequence *sequence, const char *open, const char *close) {
  *this << open;
  for (int64_t i = 0; i < sequence->length; ++i) {
    bool isValue = sequence->kind == QUENCH_DICT && i % 2 == 1;
    *this << (i == 0 ? "" : isValue ? ": " : ", ") << sequence->items[i];
  }
  *this << close;
}

Text &Text::addType(Tensor *tensor) {
  *this << dtypeName(tensor->dtype()) << "[";
  for (int32_t d = 0; d < tensor->rank(); ++d)
    *this << (d ? "," : "") << tensor->dimensions()[d].size;
  return *this << "]";
}

Text &Text::operator<<(Value value) {
  switch (value.kind) {
  case QUENCH_NONE:
    return *this << "None";
  case QUENCH_BOOL:
    return *this << (value.as.integer ? "True" : "False");
  case QUENCH_INT:
    return *this << value.as.integer;
  case QUENCH_FLOAT:
    addReal(value.as.real);
    return *this;
  case QUENCH_COMPLEX:
    addComplex(asSequence(value)->items[0].as.real, asSequence(value)->items[1].as.real);
    return *this;
  case QUENCH_DEVICE:
    return *this << (value.detail == 0 ? "cpu" : "<device>");
  case QUENCH_STRING:
    return add(asString(value)->bytes(), asString(value)->length);
  case QUENCH_TENSOR:
    value = of(current(asTensor(value)));
    // While an error is being worded, no other can be noticed, and so the GPU is left alone.
    if (instance->failed && instance->gpu)
      return addType(asTensor(value));
    if (char *data = device::readable(instance, asTensor(value));
        !instance->failed || !instance->gpu)
      addTensorTable(*this, asTensor(value), data);
    return *this;
  case QUENCH_LIST:
    addItems(asSequence(value), "[", "]");
    return *this;
  case QUENCH_TUPLE:
    addItems(asSequence(value), "(", value.detail == 1 ? ",)" : ")");
    return *this;
  case QUENCH_DICT:
    addItems(asSequence(value), "{", "}");
    return *this;
  default:
    return *this << "<object>";
  }
}

} // namespace quench::runtime
