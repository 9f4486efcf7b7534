// How a program's arguments and its result are made of the flat lists that its graph has.
#pragma once

#include "lib/Import/Export/Json.h"

namespace quench::exported {

/// PyTorch's TreeSpec. A class that names its parts is a dictionary, and any other a tuple.
struct Structure {
  enum Kind { Leaf, Tuple, List, Dict };

  /// Takes the text of a TreeSpec, and the program's table of named tuples. Throws a BadFile.
  static Structure parse(StringRef text, std::optional<Json> namedTuples);

  /// By its key, the name of its field, or its position. Gives null if there is none.
  const Structure *child(StringRef key) const;

  Kind kind = Leaf;
  std::vector<Structure> children;
  std::vector<std::string> keys; ///< One for each child: a key, a field's name, or its position.
  bool hasIntegerKeys = false;
  size_t firstLeaf = 0, leaves = 0; ///< In the flat list.
};

} // namespace quench::exported
