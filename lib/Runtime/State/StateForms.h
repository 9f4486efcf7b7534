// Checks a loaded state against what the code assumes that the slots hold.
#pragma once

#include "lib/Runtime/State/Attributes.h"

namespace quench::runtime {

class FormChecker {
public:
  explicit FormChecker(Instance *instance) : instance(instance), forms(instance) {}

  /// The code has this container's items as constants, so no slot may lead to it.
  void exclude(Sequence *container) { forms.set(container, ofInt(0)); }
  /// Fails the instance, with the path of the first that does not fit.
  void checkSlots();

private:
  void check(Value value, Record form, Record path);
  bool fits(Value value, Record form);
  bool hasForm(Value value, Record form);
  bool containerFits(Sequence *container, Record form);
  bool itemsFit(Sequence *sequence, Record form);
  bool entryFits(Value key, Value value, Record dictionary);

  Instance *instance;
  Table forms; ///< Of the containers that are known to fit.

  /// The innermost value that did not fit.
  Value misfit = kNone;
  int64_t depth = 0, misfitDepth = 0;
  bool isMisfitShared = false;
};

} // namespace quench::runtime
