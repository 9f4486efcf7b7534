// The attributes, classes and extra files that the model was saved with, for its callers to read.
// The table is a tensor of bytes among the weights, which no method touches.
//
// It starts with 64-bit offsets: that of each of the Parts, and then that of the entry for each
// class and saved object, list or dictionary, by its number. All other numbers are zigzag LEB128,
// and a text is its length and its bytes. A *value* is its QuenchKind, and then:
//
//   None, number      its bits
//   device, module    its detail
//   string            its text
//   list, dictionary  the number of its entry, which is a count and so many values
//   tuple, complex    a count, and so many values
//   tensor            its detail and sizes, then its elements from the next multiple of kAlignment
//   QUENCH_DEFAULT    whether it is a tensor that has been left out, or else cannot be read at all
//
// A saved object's entry is the number of its class, and a text that holds the value of each field.
// A class's entry is whether it is a module, its name, the count and the names of its fields, and
// the count of its constants, each with its name and a text that holds its value.
#pragma once

#include "quench/quench.h"

namespace quench::runtime::table {

struct Parts {
  enum : int64_t {
    Root,       ///< A value: the outermost module, or None.
    ExtraFiles, ///< A count, and so many texts: names and contents in turn.
    Count
  };
};

constexpr int64_t kAlignment = 16;

} // namespace quench::runtime::table
