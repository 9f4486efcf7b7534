// Finds the attributes that have been written, and tells within their values what is still as it
// was saved with the model.
#pragma once

#include "lib/Runtime/State/Attributes.h"
#include "lib/Runtime/State/UsedMemory.h"

namespace quench::runtime {

class WrittenState {
public:
  /// May fail the instance.
  explicit WrittenState(Instance *instance);

  /// A kReference, or None for an object that must be written out. It must be among `entries`.
  Value referenceTo(Value object) const { return *references.at(object.as.reference); }
  /// The path of a saved object or of an object's class.
  Record pathOf(Value value) const;

  const Attributes attributes;
  const Owned entries; ///< A dictionary of values by path.
  UsedMemory memory;

private:
  void addAttribute(Record attribute);
  void reach(Record object);
  bool isWritten(Record region);
  bool isChanged(Record node);
  Value present(Record node);
  Value newReference(Record node);
  Value findReference(Tensor *tensor);
  Value findReference(Sequence *container);
  void survey(Value value, int64_t depth, Record path);

  Instance *instance;
  Table byDetail;   ///< The records of saved objects and classes.
  Table byAddress;  ///< The records of saved containers, and of storages by their owners.
  Table known;      ///< By record: whether a region is written, a container's value, an object.
  Table references; ///< By address. An object that is being surveyed has a bool.
  Array<Record> pending;
};

} // namespace quench::runtime
