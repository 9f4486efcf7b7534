// How the compiler tells the runtime which attributes a model has, where this compilation keeps
// each of them, and what its code assumes that they hold.
//
// The description is 64-bit words. A record is a kind, a detail, a count, and so many operands.
// Most operands are other records, by the index of their first word, or 0 for none. The first
// record is the Root.
//
// A *node* is a value as it was saved with the model, under its QuenchKind and detail:
//
//   None, number, device  its bits
//   string                its text
//   tuple, complex        a node for each item
//   others                see below
//
// A *form* is what a slot may hold, also under a QuenchKind and detail:
//
//   tensor                  each size, or -1 where it is dynamic
//   tuple, complex, object  a form for each item
//   list                    the least and the most items, and their form
//   dictionary              the form of keys, that of values, then pairs of a text and another form
//                           that the value under this key may have
#pragma once

#include "quench/quench.h"

namespace quench::runtime::description {

constexpr int64_t kHeaderWords = 3;

/// A form whose operands are its members.
constexpr int64_t kUnion = -1;
/// The count is of bytes, which lie in the words that follow.
constexpr int64_t kText = -2;
/// A node for what cannot be compiled. It has only a path.
constexpr int64_t kOpaque = -3;
/// Any other record. Its user knows what the operands are.
constexpr int64_t kRow = -4;

/// The operand that holds the name of an attribute, of a class, or of a node with an identity. A
/// node is named for where it first was, as in `cache[0]`. What no attribute holds has a name that
/// starts with kUnnamed, and means nothing to another version of the model.
constexpr int64_t kPath = 0;
constexpr char kUnnamed = '<';
constexpr int64_t kNoSlot = -1;

struct Root {
  enum : int64_t {
    Fingerprint, ///< A hash of the paths, which all compilations of a model share.
    Attributes,  ///< Sorted by path. Left out are those that no method could ever change.
    Named,       ///< The nodes and classes with a path, sorted by it.
    Storages,    ///< For each that the code uses, a row of its Regions.
    Warnings,    ///< The slots that remember them.
    Fields,      ///< By the number of each saved object, a row with the Attribute of each field.
    Slots,
    Count
  };
};

struct Attribute {
  enum : int64_t {
    Slot = 1,
    Form,
    Initial,
    IsRead,   ///< Whether the code relies on the initial value, for lack of a slot.
    IsPinned, ///< Whether its object can never leave the model.
    Count
  };
};

/// The operands of a saved object's node are its path, and its attributes unless they are pinned.
struct SavedObject {
  enum : int64_t { Attributes = 1 };
};

struct SavedContainer {
  enum : int64_t { Slot = 1, Form, IsDynamic, HasItems, Items };
};

struct SavedTensor {
  enum : int64_t {
    Region = 1, ///< None if it is empty, or if the code does not use its storage.
    Offset,     ///< In bytes, within the storage.
    Dimensions  ///< Sizes and strides in turn.
  };
};

/// A stretch of a storage that saved tensors cover by overlapping. The detail numbers the storage.
struct Region {
  enum : int64_t {
    Begin,
    End,
    IsOnly, ///< In its storage.
    Layout, ///< A hash of how the tensors lie in it.
    Tensors
  };
};

/// The slots are, in order: those of the evaluator, the copies of storages that may be written, a
/// flag for each of the evaluator's that is not None once it has been assigned, what else
/// `Storages` names, the code's constant containers, and the last two.
struct Slots {
  enum : int64_t {
    FirstFlag,
    MayBeSwapped, ///< Whether other methods could have the copies in another order, with equal
                  ///< types.
    Storages ///< For each, the slot of its copy and that of its original. Either may be kNoSlot.
  };
};
/// These count from the end. A compilation passes on the loaded attributes that it has no use for.
constexpr int64_t kDescriptionSlot = 1, kPassedOnSlot = 2;

struct Record {
  int64_t kind() const { return word(0); }
  int32_t detail() const { return static_cast<int32_t>(word(1)); }
  int64_t count() const { return word(2); }
  int64_t number(int64_t operand) const { return word(kHeaderWords + operand); }
  const char *bytes() const { return all + (index + kHeaderWords) * sizeof(int64_t); }
  Record operator[](int64_t operand) const { return {all, number(operand)}; }
  explicit operator bool() const { return index != 0; }

  int64_t word(int64_t offset) const {
    int64_t number = 0;
    __builtin_memcpy(&number, all + (index + offset) * sizeof number, sizeof number);
    return number;
  }

  const char *all = nullptr;
  int64_t index = 0;
};

} // namespace quench::runtime::description
