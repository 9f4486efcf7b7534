// How the compiler tells the runtime what its code assumes that the state holds.
//
// The description is 64-bit words. A form is a kind, a detail, a count, and so many operands. Most
// operands are other forms, by the place of their first word. The first form is a tuple of slots.
//
//   tensor                  each size, or -1 where it is open
//   tuple, complex, object  a form for each item
//   list                    the least and the most items, and their form
//   dictionary              the form of keys, that of values, then pairs of a name and another form
//                           that the value under this name may have
#pragma once

#include "quench/quench.h"

namespace quench::runtime {

/// The operands are the members.
constexpr int64_t kUnionForm = -1;
/// The operands are the bytes of a string.
constexpr int64_t kNameForm = -2;
constexpr int64_t kFormHeader = 3;

/// Whether the slots hold what the code assumes. It may also fail the instance for lack of memory.
bool fitsStateForms(QuenchInstance *instance, const QuenchValue *slots);

} // namespace quench::runtime
