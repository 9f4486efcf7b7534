// An instance's state as the model's attributes, which all compilations of the model agree on.
#pragma once

#include "lib/Abi/StateDescription.h"
#include "lib/Runtime/Core/Scratch.h"

namespace quench::runtime {

using description::Record;

/// The kind of a sequence that stands for something that was saved with the model and has not been
/// written, and so is each compilation's own. It holds a path. For another view of that tensor's
/// region, there follow the region's layout, and the view's detail, offset, sizes and strides.
constexpr int32_t kReference = QUENCH_COMPLEX + 1;

/// The instance must have been initialised.
class Attributes {
public:
  explicit Attributes(Instance *instance);

  /// Searches Root::Attributes or Root::Named.
  Record find(int64_t table, Value path) const;
  /// Whether the paths of what no attribute holds mean the same in the saved state.
  bool isSameModel = true;

  Value &slot(int64_t number) const { return instance->state[number]; }
  Value &flagOf(int64_t number) const { return slot(firstFlag() + number); }
  int64_t firstFlag() const;
  /// None, or a dictionary of values by the indices of their attributes.
  Value &passedOn() const { return slot(quench_model.stateSlots - description::kPassedOnSlot); }

  /// These give null where this compilation has none.
  Tensor *copyOf(int64_t storage) const { return storageAt(storage, 0); }
  Tensor *originalOf(int64_t storage) const { return storageAt(storage, 1); }
  Tensor *memoryOf(int64_t storage) const;
  Sequence *containerOf(Record node) const;

  /// Whether the code can change the node itself, and not just what it holds.
  bool isMutable(Record node) const;

  /// A new reference to the node's present value; None for a number, a string or a tuple, and for
  /// what this compilation does not hold.
  Value valueOf(Record node) const;
  /// A new reference to what the kReference stands for. Gives None if this compilation does not
  /// hold that.
  Value resolve(Sequence *reference) const;

  const Record root;

private:
  Tensor *storageAt(int64_t storage, int64_t which) const;

  Instance *instance;
};

/// What a slot holds to say that it has been assigned.
constexpr Value kAssigned = {QUENCH_BOOL, 0, {0}};

/// Only the owner of a storage's copy is ever asked.
void noteWrite(Tensor *tensor);
bool wasWritten(Tensor *tensor);

/// The operand of a node at which its items start; past the last if it has none.
int64_t firstItemOf(Record node);

/// Whether the test holds for the node or for any that lies within it.
template <typename Test>
bool holdsAny(Record node, const Test &test) {
  bool holds = test(node);
  for (int64_t i = firstItemOf(node); !holds && i < node.count(); ++i)
    holds = holdsAny(node[i], test);
  return holds;
}

Dimension dimensionOf(Record tensor, int32_t d);
bool hasSizesOf(Tensor *tensor, Record node);
/// Whether it has the dtype, the sizes and all the strides that matter.
bool hasLayoutOf(Tensor *tensor, Record node);
/// Whether the elements lie within so many bytes, if the first is at this offset.
bool liesWithin(const Dimension *dimensions, int32_t detail, int64_t offset, int64_t bytes);
bool isTensorDetail(int64_t detail);

bool isText(Value value, Record text);
Value newText(Instance *instance, Record text);
/// Adds a string from a saved state, which may hold any bytes, as printable ASCII.
Text &addEscaped(Text &message, Value string);
inline Text &operator<<(Text &message, Record text) {
  return message.add(text.bytes(), text.count());
}

} // namespace quench::runtime
