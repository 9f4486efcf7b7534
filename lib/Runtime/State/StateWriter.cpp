// Writes an instance's state as SavedState.h says.
#include "lib/Runtime/State/SavedState.h"
#include "lib/Runtime/State/WrittenState.h"

namespace quench::runtime {
namespace {

class Writer {
public:
  explicit Writer(Instance *instance)
      : instance(instance), state(instance), output(instance), numbers(instance) {}

  Value write() {
    word(kMagic);
    word(state.attributes.root.number(description::Root::Fingerprint));
    value(state.entries.value);
    word(checksumOf(output.data(), output.size()));
    return output.toString();
  }

private:
  void word(int64_t bits) { output.add(reinterpret_cast<char *>(&bits), sizeof bits); }

  void number(int64_t whole) { writeNumber(output, whole); }

  /// Writes the header, and returns whether the contents must follow. With no identity they do.
  bool begin(int32_t kind, int32_t detail, const void *identity) {
    const Value *known = identity ? numbers.at(identity) : nullptr;
    number(kind);
    number(detail);
    number(known ? known->as.integer : objects);
    if (known)
      return false;
    if (identity)
      numbers.set(identity, ofInt(objects));
    ++objects;
    return true;
  }

  void string(const char *bytes, int64_t length, const void *identity) {
    if (!begin(QUENCH_STRING, 0, identity))
      return;
    number(length);
    output.add(bytes, length);
  }

  void path(Value value) {
    Record text = state.pathOf(value);
    string(text.bytes(), text.count(), text.bytes());
  }

  void tensor(Tensor *tensor) {
    const UsedMemory::Stretch *stretch = state.memory.stretchOf(tensor);
    if (begin(kMemory, 0, stretch)) {
      number(stretch ? stretch->end - stretch->begin : 0);
      if (stretch)
        state.memory.write(*stretch, output);
    }
    number(stretch ? UsedMemory::addressOf(tensor->data) - stretch->begin : 0);
    for (int32_t d = 0; d < tensor->rank(); ++d) {
      number(tensor->dimensions()[d].size);
      number(tensor->dimensions()[d].stride);
    }
  }

  void items(Sequence *sequence) {
    number(sequence->length);
    for (int64_t i = 0; i < sequence->length; ++i)
      value(sequence->items[i]);
  }

  void value(Value value) {
    if (instance->failed)
      return;
    if (value.kind == QUENCH_MODULE) {
      begin(kReference, 0, nullptr);
      number(1);
      return path(value);
    }
    if (!isObject(value)) {
      number(value.kind);
      number(value.detail);
      return number(value.kind >= QUENCH_BOOL && value.kind <= QUENCH_FLOAT ? value.as.integer : 0);
    }
    const void *identity = value.as.reference;
    if (value.kind == QUENCH_STRING)
      return string(asString(value)->bytes(), asString(value)->length, identity);
    if (Value reference = state.referenceTo(value); isObject(reference))
      value = reference;
    if (!begin(value.kind, value.kind == QUENCH_OBJECT ? 0 : value.detail, identity))
      return;
    if (value.kind == QUENCH_OBJECT)
      path(value);
    value.kind == QUENCH_TENSOR ? tensor(asTensor(value)) : items(asSequence(value));
  }

  Instance *instance;
  WrittenState state;
  Text output;
  Table numbers;
  int64_t objects = 0;
};

} // namespace

void writeNumber(Text &output, int64_t whole) {
  uint64_t bits = static_cast<uint64_t>(whole) << 1 ^ static_cast<uint64_t>(whole >> 63);
  do {
    auto byte = static_cast<char>((bits & 0x7f) | (bits > 0x7f ? 0x80 : 0));
    output.add(&byte, 1);
  } while (bits >>= 7);
}

Value saveState(Instance *instance) { return Writer(instance).write(); }

} // namespace quench::runtime
