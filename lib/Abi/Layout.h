// The memory layouts and tables that generated code and the runtime agree on. Both sides are linked
// into one file, so none of this is part of the versioned interface.
#pragma once

#include "quench/quench.h"

namespace quench::runtime {

/// No size and no element count is larger, which lets the compiler add sizes without overflow.
constexpr int64_t kMaxSize = int64_t{1} << 48;

/// The start of every counted object.
struct Object {
  int64_t references; ///< Negative for constants, which are shared and never written.
  int32_t kind;
  int32_t detail; ///< As in the QuenchValue that refers to it.
};

/// A value's `detail` tells members of a union apart without a look at the object. It is this for a
/// tensor, the length for a tuple, the class for an object and the identity for a module.
constexpr int32_t tensorDetail(int32_t dtype, int64_t rank) {
  return dtype | static_cast<int32_t>(rank) << 8;
}

struct Dimension {
  int64_t size;
  int64_t stride;
};

struct Mirror;

/// A handle to strided elements. One Dimension for each of its dimensions follows it.
struct Tensor : Object {
  char *data;
  Tensor *owner; ///< The tensor that keeps `data` alive, unless that is this one.
  void (*done)(void *);
  void *context;
  Mirror *mirror; ///< An owner's copy on a GPU.
  bool isWritten; ///< Of an owner; see QuenchApi::was_written.
  bool isGiven;   ///< By make_tensor.
  bool isFixed;   ///< An owner whose storage cannot grow.

  // These serve only a model that uses storages; see Handles.cpp.
  Tensor *successor;
  Tensor *nextView, **linkToView; ///< The handles on an owner's memory, in a list from that owner.
  intptr_t bytesBefore;           ///< Of an owner: the caller's storage starts so much earlier.

  /// The size of all this where a pointer has so many bytes.
  static constexpr int64_t bytes(int64_t pointer) { return 16 + 10 * pointer; }
  static constexpr int64_t isWrittenOffset(int64_t pointer) { return 16 + 5 * pointer; }
  int32_t dtype() const { return detail & 0xff; }
  int32_t rank() const { return detail >> 8; }
  Dimension *dimensions() { return reinterpret_cast<Dimension *>(this + 1); }
};

static_assert(sizeof(Tensor) == Tensor::bytes(sizeof(void *)));

/// UTF-8 bytes and a zero follow it.
struct String : Object {
  int64_t length;

  char *bytes() { return reinterpret_cast<char *>(this + 1); }
};

/// The start of every instance. Generated code tests `failed` after each step that can fail.
struct Status {
  int64_t failed;
  int64_t variant;   ///< Which of the model's variants of each kernel this processor runs.
  const char *where; ///< The model's source lines, set on the way out.
};

/// One node of an argument's type. Its children follow it, each with its own.
struct TypeNode {
  enum Form : int64_t {
    Exact,     ///< A value of kind `value`, with nothing inside to check.
    Tensor,    ///< Of dtype `value`; the children are its sizes.
    FixedSize, ///< Equal to `value`.
    NamedSize, ///< Equal wherever name number `value` recurs.
    DynamicSize,
    List,
    Tuple,
    Dict,   ///< The children are the key and the value.
    Record, ///< A dictionary with fixed keys; the children are Fields.
    Field,  ///< Its key is `text`.
    Union,
    Object, ///< Of class number `value`, named `text`; the children are Fields.
    Enum,   ///< Named `text`; the children are Members.
    Member, ///< Saved object number `value`, named `text`.
  };
  int64_t form;
  int64_t children;
  int64_t value;
  const char *text;
};
constexpr int64_t kMaxSizeNames = 64;

using Function = void(QuenchInstance *, const QuenchValue *arguments, QuenchValue *result);

struct Method {
  QuenchMethod signature;
  const TypeNode *types; ///< One tree for each parameter.
  Function *function;
};

/// The kernels for one kind of processor.
struct Variant {
  const char *name;
  uint64_t features; ///< A bit for each of kX86Features that they need.
};

struct Model {
  const Method *methods;
  int64_t methodCount;
  int64_t stateSlots;
  int64_t stateLayout;     ///< A hash of what the code assumes that the slots hold.
  Function *initialize;    ///< Fills the state slots.
  const Variant *variants; ///< The best comes last.
  int64_t variantCount;
  int64_t weightBytes;
  const QuenchTransfer *transfers;
  int64_t transferCount;
  int64_t usesStorages; ///< Whether it calls a service of Handles.cpp.
  Tensor *attributes;   ///< See AttributeTable.h.
  int64_t usesAutograd; ///< Whether it looks at the caller's records of Autograd.h.
};

/// Does share number `part` of `parts` of a kernel's work: of one stage, or for -1 of all. The
/// `threads` each take a run of neighbouring parts. The scratch is the running thread's own.
using Kernel = void(const void *arguments, int64_t part, int64_t parts, int64_t threads,
                    int64_t stage, void *scratch);

constexpr int64_t elementBytes(int32_t dtype) {
  switch (dtype) {
  case QUENCH_U8:
  case QUENCH_I8:
  case QUENCH_B8:
    return 1;
  case QUENCH_I16:
  case QUENCH_F16:
  case QUENCH_BF16:
    return 2;
  case QUENCH_I32:
  case QUENCH_F32:
    return 4;
  case QUENCH_I64:
  case QUENCH_F64:
  case QUENCH_C64:
    return 8;
  case QUENCH_C128:
    return 16;
  default:
    return 0;
  }
}

/// The name that `--input` uses, or null for a number that is no dtype of ours.
constexpr const char *dtypeName(int64_t dtype) {
  constexpr const char *names[] = {"u8",    "i8",    "i16",   "i32", "i64",  "f16",
                                   "f32",   "f64",   nullptr, "c64", "c128", "bool",
                                   nullptr, nullptr, nullptr, "bf16"};
  return dtype >= 0 && dtype <= QUENCH_BF16 ? names[dtype] : nullptr;
}

} // namespace quench::runtime
